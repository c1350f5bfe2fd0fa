#pragma once

#include <span>
#include <vector>

#include "worker/metrics/measure.hpp"

// A bound on one model's metric for new events, from the hold-out.
namespace qrace::metrics {

/// Chooses, from a model's test events, what the bound of a mean needs: first the cap on an event's loss, or for a bias
/// on the size of its residual, and then a variance for each group. Other metrics need nothing.
std::vector<double> choose_terms(const study::MetricSpec& metric, const Predicted& test);

/// The worst that the metric, with that cap, can be on the population: false with a probability of at most `risk`.
double population_bound(const study::MetricSpec& metric, const Predicted& holdout, std::span<const double> terms,
                        double risk);

}  // namespace qrace::metrics
