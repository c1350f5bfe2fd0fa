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

double weighted_penalty(const data::Dataset& data, std::uint32_t event, std::span<double> predictions) {
  const double weight = event_weight(data, event);
  const float* targets = data.targets.data() + std::size_t{event} * data.layout.targets;
  if (data.layout.loss == data::Loss::cross_entropy) {
    return cross_entropy(predictions, static_cast<std::size_t>(*targets), weight);
  }
  double sum = 0;
  for (double& prediction : predictions) {
    const auto [value, slope] = penalty<double>(data.layout.loss, prediction, *targets++);
    sum += value;
    prediction = weight * slope;
  }
  return weight * sum;
}

double loss_of_sum(const data::Dataset& data, std::span<const std::uint32_t> events, double sum) {
  double weight = 0;
  for (const auto event : events) weight += event_weight(data, event);
  // Events that all weigh nothing have a sum of 0, unless the model has diverged.
  const double mean = weight > 0 ? sum / (weight * data.layout.targets) : sum;
  return is_rooted(data.layout.loss) ? std::sqrt(mean) : mean;
}

double score(const data::Dataset& data, std::span<const std::uint32_t> events, std::span<const double> predictions) {
  std::vector<double> row(data.layout.outputs);
  double sum = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    std::ranges::copy(predictions.subspan(i * row.size(), row.size()), row.begin());
    sum += weighted_penalty(data, events[i], row);
  }
  return loss_of_sum(data, events, sum);
}

}  // namespace qrace::nn
