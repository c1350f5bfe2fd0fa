#include "worker/metrics/measure.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "worker/nn/loss.hpp"

namespace qrace::metrics {
namespace {

using study::MetricSpec;
using Kind = MetricSpec::Kind;

/// The data as they are scored by a metric that is a loss. The two losses of classes are one number, and differ only
/// in the outputs that they read.
data::Dataset scored_by(const MetricSpec& metric, data::Dataset view) {
  const data::Loss loss = data::loss_of(metric).value();
  const bool has_one_output = view.layout.outputs == 1;
  view.layout.loss = !data::classifies(loss) ? loss : has_one_output ? data::Loss::logistic : data::Loss::cross_entropy;
  return view;
}

/// The logarithm of the odds of the last class.
double signal_score(std::span<const double> logits) {
  if (logits.size() == 1) return logits[0];
  const auto others = logits.first(logits.size() - 1);
  const double largest = std::ranges::max(others);
  double sum = 0;
  for (const double logit : others) sum += std::exp(logit - largest);
  return logits.back() - largest - std::log(sum);
}

double statistic_of(const MetricSpec& metric, Sample& sample) {
  const auto signal = std::ranges::count_if(sample, &Point::is_signal);
  if (sample.empty() || (metric.ranks() && (signal == 0 || signal == std::ssize(sample)))) return NAN;
  if (metric.kind == Kind::loss) return loss_of_mean(metric, mean(sample));
  if (metric.kind == Kind::bias) return std::abs(mean(sample));
  sort_by_value(sample);
  if (metric.kind == Kind::sigma_eff) return sigma_eff(sample);
  if (metric.kind == Kind::iqr) return quantile(sample, 0.75) - quantile(sample, 0.25);
  return metric.kind == Kind::auc ? auc(sample) : 1 / background_efficiency(sample, metric.efficiency);
}

}  // namespace

Samples gather(const MetricSpec& metric, const data::Bins* bins, const Predicted& predicted,
               std::span<const std::uint8_t> independent) {
  const auto& [dataset, events, values] = predicted;
  const std::size_t outputs = dataset.layout.outputs;
  const std::size_t targets = dataset.layout.targets;
  const bool is_loss = metric.kind == Kind::loss;
  data::Dataset unweighted = is_loss ? scored_by(metric, dataset) : dataset;
  unweighted.event_weights = {};
  const auto signal_class = static_cast<float>(std::max<std::size_t>(outputs - 1, 1));

  Samples samples{.groups_a_bin = is_loss || metric.ranks() ? 1 : targets};
  const std::size_t bin_count = bins ? bins->count() : 1;
  samples.groups.resize(bin_count * samples.groups_a_bin);
  for (Sample& sample : samples.groups) sample.reserve(events.size() / bin_count);
  std::vector<double> scratch;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const auto event = events[i];
    const auto weight = static_cast<float>(independent.empty() ? nn::event_weight(dataset, event) : independent[i]);
    const auto bin = bins ? bins->of(event) : std::optional<std::size_t>(0);
    if (weight == 0 || !bin) continue;
    const auto row = values.subspan(i * outputs, outputs);
    const auto truth = dataset.targets.subspan(event * targets, targets);
    Sample* groups = &samples.groups[*bin * samples.groups_a_bin];
    if (is_loss) {
      scratch.assign(row.begin(), row.end());
      groups->push_back({nn::weighted_penalty(unweighted, event, scratch) / static_cast<double>(targets), weight});
    } else if (metric.ranks()) {
      groups->push_back({signal_score(row), weight, truth[0] == signal_class});
    } else {
      for (std::size_t t = 0; t < targets; ++t) {
        groups[t].push_back({(row[t] - truth[t]) / (metric.relative ? truth[t] : 1), weight});
      }
    }
  }
  return samples;
}

const data::Bins* bins_for(const MetricSpec& metric, const data::Dataset& data) {
  return metric.over == MetricSpec::Over::all ? nullptr : &data.metrics->bins;
}

double combine(const MetricSpec& metric, Samples& samples,
               const std::function<double(std::size_t group, Sample&)>& statistic) {
  std::vector<double> bins(samples.groups.size() / samples.groups_a_bin);
  double sum = 0;
  for (std::size_t group = 0; group < samples.groups.size(); ++group) {
    const double part = statistic(group, samples.groups[group]) / static_cast<double>(samples.groups_a_bin);
    bins[group / samples.groups_a_bin] += part;
    sum += part;
  }
  if (metric.over != MetricSpec::Over::worst_bin || std::isnan(sum)) return sum / static_cast<double>(bins.size());
  return metric.ranks() ? std::ranges::min(bins) : std::ranges::max(bins);
}

double loss_of_mean(const MetricSpec& metric, double mean_loss) {
  return nn::is_rooted(data::loss_of(metric).value()) ? std::sqrt(mean_loss) : mean_loss;
}

double measure(const MetricSpec& metric, const Predicted& predicted) {
  const data::Bins* bins = bins_for(metric, predicted.data);
  if (metric.kind == Kind::loss && !bins) {
    return nn::score(scored_by(metric, predicted.data), predicted.events, predicted.values);
  }
  Samples samples = gather(metric, bins, predicted);
  return combine(metric, samples, [&](std::size_t, Sample& sample) { return statistic_of(metric, sample); });
}

}  // namespace qrace::metrics
