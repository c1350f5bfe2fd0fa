#include "worker/metrics/profile.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "worker/nn/loss.hpp"

namespace qrace::metrics {
namespace {

using Kind = study::MetricSpec::Kind;

constexpr std::array kSignalEfficiencies{0.1, 0.2,  0.3, 0.4,  0.5,  0.6,  0.7, 0.75,
                                         0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.99};

std::vector<float> roc_curve(const Predicted& test) {
  Sample sample = std::move(gather({.kind = Kind::auc}, nullptr, test).groups[0]);
  sort_by_value(sample);
  const auto signal = std::ranges::count_if(sample, &Point::is_signal);
  const bool has_both = signal > 0 && signal < std::ssize(sample);
  std::vector<float> curve;
  curve.reserve(kSignalEfficiencies.size());
  for (const double efficiency : kSignalEfficiencies) {
    curve.push_back(has_both ? static_cast<float>(background_efficiency(sample, efficiency)) : NAN);
  }
  return curve;
}

}  // namespace

std::vector<float> make_profile(const Predicted& test) {
  if (data::classifies(test.data.layout.loss)) return roc_curve(test);
  const data::MetricPlan& plan = *test.data.metrics;
  Samples samples = gather({.kind = Kind::bias, .relative = plan.raced.relative}, &plan.target_bins, test);
  const std::size_t bins = plan.target_bins.count();
  std::vector<float> profile(2 * bins, NAN);
  for (std::size_t bin = 0; bin < bins; ++bin) {
    Sample& sample = samples.groups[bin * samples.groups_a_bin];
    if (sample.empty()) continue;
    sort_by_value(sample);
    profile[bin] = static_cast<float>(mean(sample));
    profile[bins + bin] = static_cast<float>(sigma_eff(sample));
  }
  return profile;
}

Json describe_profiles(const data::Dataset& data) {
  if (data::classifies(data.layout.loss)) return {{"kind", "roc"}, {"relative", false}, {"x", kSignalEfficiencies}};
  const data::Bins& bins = data.metrics->target_bins;
  std::vector<Sample> targets(bins.count());
  for (const auto event : data.test) {
    const Point point{bins.values[event * bins.stride], static_cast<float>(nn::event_weight(data, event))};
    if (const auto bin = bins.of(event)) targets[*bin].push_back(point);
  }
  std::vector<double> centres(targets.size());
  std::ranges::transform(targets, centres.begin(), [](const Sample& sample) { return mean(sample); });
  return {{"kind", "response"}, {"relative", data.metrics->raced.relative}, {"x", centres}};
}

}  // namespace qrace::metrics
