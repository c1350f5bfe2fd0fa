#pragma once

#include <span>
#include <vector>

// Statistics of weighted samples. Each needs a point, and those that rank need one of each class.
namespace qrace::metrics {

struct Point {
  double value = 0;  ///< An event's loss, residual or score.
  float weight = 1;  ///< Above 0.
  bool is_signal = false;
};
using Sample = std::vector<Point>;

/// The share of a normal distribution that lies within one standard deviation, as physicists round it.
inline constexpr double kCoreShare = 0.683;

void sort_by_value(std::span<Point> points);

double mean(std::span<const Point> points);

/// The least value with at least `share` of the weight at or below it. The points must be sorted.
double quantile(std::span<const Point> sorted, double share);

/// Half the shortest interval that holds kCoreShare of the weight.
double sigma_eff(std::span<const Point> sorted);

/// The chance that a signal event scores above a background event; a tie counts half.
double auc(std::span<const Point> sorted);

/// The share of the background that passes the highest threshold which `efficiency` of the signal passes. Where none
/// does, its lightest event is taken to.
double background_efficiency(std::span<const Point> sorted, double efficiency);

}  // namespace qrace::metrics
