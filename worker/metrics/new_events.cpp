#include "worker/metrics/new_events.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "worker/metrics/limits.hpp"

namespace qrace::metrics {
namespace {

using study::MetricSpec;
using Kind = MetricSpec::Kind;

constexpr double kUncappedShare = 0.999;

double clipped_variance(Sample sample, double cap) {
  for (Point& point : sample) point.value = std::clamp(point.value, -cap, cap);
  const double centre = mean(sample);
  for (Point& point : sample) point.value = (point.value - centre) * (point.value - centre);
  return mean(sample);
}

double bias_limit(Sample& sample, double cap, double variance, double risk) {
  const double above = mean_limit(sample, -cap, cap, variance, risk / 2);
  for (Point& point : sample) point.value = -point.value;
  return std::max(above, mean_limit(sample, -cap, cap, variance, risk / 2));
}

}  // namespace

std::vector<double> choose_terms(const MetricSpec& metric, const Predicted& test) {
  if (metric.kind != Kind::loss && metric.kind != Kind::bias) return {};
  const Samples samples = gather(metric, bins_for(metric, test.data), test);
  Sample sizes;
  for (const Sample& sample : samples.groups) {
    for (const Point& point : sample) sizes.push_back({std::abs(point.value), point.weight});
  }
  sort_by_value(sizes);
  // A cap of 0 would make the statement say nothing.
  const double usual_cap = quantile(sizes, kUncappedShare);
  const double cap =
      std::max<double>(usual_cap > 0 ? usual_cap : sizes.back().value, std::numeric_limits<float>::min());
  std::vector<double> terms{cap};
  for (const Sample& sample : samples.groups) terms.push_back(clipped_variance(sample, cap));
  return terms;
}

double population_bound(const MetricSpec& metric, const Predicted& holdout, std::span<const double> terms,
                        double risk) {
  Samples samples = gather(metric, bins_for(metric, holdout.data), holdout, holdout.data.metrics->independent);
  // For the worst bin it is enough that the limits of the bin which is truly the worst hold.
  const auto needed = metric.over == MetricSpec::Over::worst_bin ? samples.groups_a_bin : samples.groups.size();
  const double each = risk / static_cast<double>(needed);
  return combine(metric, samples, [&](std::size_t group, Sample& sample) {
    if (metric.kind == Kind::loss) return loss_of_mean(metric, mean_limit(sample, 0, terms[0], terms[1 + group], each));
    if (metric.kind == Kind::bias) return bias_limit(sample, terms[0], terms[1 + group], each);
    sort_by_value(sample);
    if (metric.kind == Kind::sigma_eff) return sigma_eff_limit(sample, each);
    if (metric.kind == Kind::iqr) return iqr_limit(sample, each);
    if (metric.kind == Kind::auc) return auc_limit(sample, each);
    return 1 / background_efficiency_limit(sample, metric.efficiency, each);
  });
}

}  // namespace qrace::metrics
