#pragma once

#include <cmath>
#include <span>

#include "common/study/race_config.hpp"

// What the bounds decide, and what the losses suggest.
namespace qrace {

/// A run that gave NaN or overflowed, in either direction, has failed.
inline double as_loss(double result) { return std::isfinite(result) ? result : kInfinity; }

/// Whether θ = `bound` is one that the guarantee accepts: below +∞, and within the target.
inline bool acceptable(const study::Guarantee& guarantee, double bound) {
  return bound < kInfinity && bound <= guarantee.target_loss.value_or(kInfinity);
}

/// The elimination rule: whether a candidate with this floor needs no more runs when θ = `bound`.
inline bool settled(const study::Guarantee& guarantee, double floor, double bound) {
  const double target = guarantee.target_loss.value_or(kInfinity);
  return floor > target || (bound <= target && study::tolerated(guarantee, floor) >= bound);
}

/// The least loss with at least the fraction `level` of `losses` at or below it. There must be one.
double sample_quantile(std::span<const double> losses, double level);

/// Where the bounds from these losses are heading, plus `errors` standard errors. It steers, and proves nothing.
double outlook(const study::Guarantee& guarantee, std::span<const double> losses, double errors);

/// The criterion of the distribution that draws uniformly from `losses`; +∞ if there are none.
double score(const study::Guarantee& guarantee, std::span<const double> losses);

}  // namespace qrace
