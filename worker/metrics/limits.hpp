#pragma once

#include <span>

#include "worker/metrics/statistics.hpp"

// Confidence limits on a population's statistics, from independent draws whose weights are all 1. Each is false with a
// probability of at most `risk`, whatever the population; docs/theory-new-events.md has the proofs. Too few draws give
// the trivial limit.
namespace qrace::metrics {

/// An upper limit on the mean of values that are first clipped to `least` … `most`. `variance` is a guess at theirs,
/// made without these points: a poor one makes the limit loose, and never false.
double mean_limit(std::span<const Point> points, double least, double most, double variance, double risk);

/// Upper limits.
double sigma_eff_limit(std::span<const Point> sorted, double risk);
double iqr_limit(std::span<const Point> sorted, double risk);
double background_efficiency_limit(std::span<const Point> sorted, double efficiency, double risk);

/// A lower limit.
double auc_limit(std::span<const Point> sorted, double risk);

}  // namespace qrace::metrics
