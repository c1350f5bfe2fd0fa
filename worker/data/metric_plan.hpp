#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/study/metric.hpp"
#include "worker/data/spec.hpp"

namespace qrace::data {

/// Bins of one column. Each holds its lower edge, and the last its upper edge too.
struct Bins {
  std::vector<double> edges;
  std::span<const float> values;  ///< That of an event is at `stride` times its number.
  std::size_t stride = 1;

  std::size_t count() const { return edges.size() - 1; }
  std::optional<std::size_t> of(std::uint32_t event) const {
    const double value = values[event * stride];
    if (value < edges.front() || value > edges.back()) return {};
    return std::upper_bound(edges.begin() + 1, edges.end() - 1, value) - (edges.begin() + 1);
  }
};

/// What a study's models are scored by. None of it but `independent` depends on the hold-out.
struct MetricPlan {
  study::MetricSpec raced;
  std::vector<study::MetricSpec> logged;
  Bins bins;         ///< Of the metrics that are taken by bins.
  Bins target_bins;  ///< Of the profiles, by the first target.
  /// For each hold-out event, whether it is among those that are independent draws from the weighted population.
  std::span<const std::uint8_t> independent;
};

/// The loss that a metric of the kind `loss` names; nothing if it names none.
std::optional<Loss> loss_of(const study::MetricSpec& metric);

/// Throws a SettingError for `key` unless the metric exists, and suits data that are trained on with `loss`.
void check_metric(const study::MetricSpec& metric, Loss loss, std::string_view key);

/// `bin_values` are those of `bin_by`, or empty. Throws InputError if the test events cannot give some metric.
MetricPlan plan_metrics(const DataSpec& spec, const Dataset& data, std::span<const float> bin_values);

/// At most `most` of the events, evenly spaced.
std::vector<std::uint32_t> spread_sample(std::span<const std::uint32_t> events, std::size_t most);

}  // namespace qrace::data
