#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "worker/data/metric_plan.hpp"
#include "worker/metrics/statistics.hpp"

namespace qrace::metrics {

/// One model's predictions, [event][output], for some events of a data set.
struct Predicted {
  const data::Dataset& data;
  std::span<const std::uint32_t> events;
  std::span<const double> values;
};

/// The values that a metric is a statistic of, in one sample for each bin and, within it, each target that has
/// residuals of its own.
struct Samples {
  std::vector<Sample> groups;
  std::size_t groups_a_bin = 1;
};

/// Without `bins`, all events make one bin. Events that weigh nothing are left out. With `independent`, so are those
/// that it does not mark, and the rest weigh 1.
Samples gather(const study::MetricSpec& metric, const data::Bins* bins, const Predicted& predicted,
               std::span<const std::uint8_t> independent = {});

/// Those of the data's plan if the metric is taken by bins, and else null.
const data::Bins* bins_for(const study::MetricSpec& metric, const data::Dataset& data);

/// Takes the mean of a statistic over the groups of a bin, and then the mean or the worst over the bins.
double combine(const study::MetricSpec& metric, Samples& samples,
               const std::function<double(std::size_t group, Sample&)>& statistic);

/// A mean of events' losses, under the root that their loss has.
double loss_of_mean(const study::MetricSpec& metric, double mean_loss);

/// The metric of the predictions, as users know it; NaN if some bin lacks the events for it.
double measure(const study::MetricSpec& metric, const Predicted& predicted);

}  // namespace qrace::metrics
