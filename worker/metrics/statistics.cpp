#include "worker/metrics/statistics.hpp"

#include <algorithm>
#include <array>
#include <boost/sort/pdqsort/pdqsort.hpp>

#include "common/base/run.hpp"

namespace qrace::metrics {
namespace {

/// The weight that makes up a share, so that rounding never asks for one event more than 68.3% of 1,000.
double part_of(double total, double share) { return total * share * (1 - 1e-12); }

/// Of the background, then of the signal.
std::array<double, 2> weights_of(std::span<const Point> points) {
  std::array<double, 2> weights{};
  for (const Point& point : points) weights[point.is_signal] += point.weight;
  return weights;
}

double total_weight(std::span<const Point> points) {
  const auto [background, signal] = weights_of(points);
  return background + signal;
}

/// Takes the points that share the highest value off the end, and returns their weights.
std::array<double, 2> take_highest(std::span<const Point>& sorted) {
  std::size_t rest = sorted.size() - 1;
  while (rest > 0 && sorted[rest - 1].value == sorted.back().value) --rest;
  const auto weights = weights_of(sorted.subspan(rest));
  sorted = sorted.first(rest);
  return weights;
}

}  // namespace

void sort_by_value(std::span<Point> points) {
  boost::sort::pdqsort_branchless(points.begin(), points.end(),
                                  [](const Point& one, const Point& other) { return one.value < other.value; });
}

double mean(std::span<const Point> points) {
  double sum = 0;
  for (const Point& point : points) sum += point.weight * point.value;
  return sum / total_weight(points);
}

double quantile(std::span<const Point> sorted, double share) {
  double missing = part_of(total_weight(sorted), share);
  for (const Point& point : sorted) {
    missing -= point.weight;
    if (missing <= 0) return point.value;
  }
  return sorted.back().value;
}

double sigma_eff(std::span<const Point> sorted) {
  const double needed = part_of(total_weight(sorted), kCoreShare);
  double shortest = sorted.back().value - sorted.front().value;
  double held = 0;
  std::size_t first = 0;
  for (const Point& last : sorted) {
    held += last.weight;
    while (held >= needed) {
      shortest = std::min(shortest, last.value - sorted[first].value);
      held -= sorted[first++].weight;
    }
  }
  return shortest / 2;
}

double auc(std::span<const Point> sorted) {
  const auto [all_background, all_signal] = weights_of(sorted);
  double signal_above = 0;
  double area = 0;
  while (!sorted.empty()) {
    const auto [background, signal] = take_highest(sorted);
    area += background * (signal_above + signal / 2);
    signal_above += signal;
  }
  return area / (all_background * all_signal);
}

double background_efficiency(std::span<const Point> sorted, double efficiency) {
  const auto [all_background, all_signal] = weights_of(sorted);
  double lightest = kInfinity;
  for (const Point& point : sorted) {
    if (!point.is_signal) lightest = std::min<double>(lightest, point.weight);
  }
  double passing = 0;
  for (double missing = part_of(all_signal, efficiency); missing > 0 && !sorted.empty();) {
    const auto [background, signal] = take_highest(sorted);
    passing += background;
    missing -= signal;
  }
  return std::max(passing, lightest) / all_background;
}

}  // namespace qrace::metrics
