#include "worker/nn/loss.hpp"

#include <algorithm>
#include <vector>

namespace qrace::nn {
namespace {

double cross_entropy(std::span<double> logits, std::size_t label, double weight) {
  const double chosen = logits[label] - std::ranges::max(logits);
  const double total = softmax(logits, weight);
  logits[label] -= weight;
  return weight * (std::log(total) - chosen);
}

}  // namespace

double softmax(std::span<double> logits, double whole) {
  const double largest = std::ranges::max(logits);
  double total = 0;
  for (double& logit : logits) total += logit = std::exp(logit - largest);
  for (double& share : logits) share *= whole / total;
  return total;
}

double weighted_penalty(const data::Dataset& data, Objective objective, std::uint32_t event,
                        std::span<double> predictions) {
  const double weight = event_weight(data, event);
  const float* targets = data.targets.data() + std::size_t{event} * data.layout.targets;
  if (objective.loss == data::Loss::cross_entropy) {
    return cross_entropy(predictions, static_cast<std::size_t>(*targets), weight);
  }
  double sum = 0;
  for (double& prediction : predictions) {
    const double target = *targets++;
    const auto [value, slope] = penalty(objective.loss, prediction, objective.log_targets ? std::log(target) : target);
    sum += value;
    prediction = weight * slope;
  }
  return weight * sum;
}

double loss_of_sum(const data::Dataset& data, data::Loss loss, std::span<const std::uint32_t> events, double sum) {
  double weight = 0;
  for (const auto event : events) weight += event_weight(data, event);
  return mean_loss(loss, sum, weight * data.layout.targets);
}

double score(const data::Dataset& data, Objective objective, std::span<const std::uint32_t> events,
             std::span<const double> predictions) {
  std::vector<double> row(data.layout.outputs);
  double sum = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    std::ranges::copy(predictions.subspan(i * row.size(), row.size()), row.begin());
    if (objective.log_targets) std::ranges::transform(row, row.begin(), [](double value) { return std::log(value); });
    sum += weighted_penalty(data, objective, events[i], row);
  }
  return loss_of_sum(data, objective.loss, events, sum);
}

}  // namespace qrace::nn
