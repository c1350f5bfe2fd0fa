#include "worker/metrics/limits.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "common/base/binomial.hpp"
#include "common/base/run.hpp"

namespace qrace::metrics {
namespace {

/// A value at the cap costs −ln(1 − λ), which must stay small.
constexpr double kLargestLambda = 0.9;
/// The intervals that are tried for sigma_eff. More fit a skewed peak better, and each takes a share of the risk.
constexpr std::size_t kIntervals = 9;
constexpr int kHalvings = 60;

/// Kullback and Leibler's divergence between two coins.
double divergence(double seen, double chance) {
  const auto term = [](double one, double other) { return one > 0 ? one * std::log(one / other) : 0; };
  return term(seen, chance) + term(1 - seen, 1 - chance);
}

}  // namespace

double mean_limit(std::span<const Point> points, double least, double most, double variance, double risk) {
  const double range = most - least;
  if (points.empty() || range <= 0) return most;
  const auto count = static_cast<double>(points.size());
  const double surprise = -std::log(risk);
  const double lambda = std::min(kLargestLambda, range * std::sqrt(2 * surprise / (count * variance)));
  double sum = surprise;
  for (const Point& point : points) sum -= std::log1p(-lambda * (std::clamp(point.value, least, most) - least) / range);
  return least + range * std::min(1.0, -std::expm1(-sum / count) / lambda);
}

double sigma_eff_limit(std::span<const Point> sorted, double risk) {
  // An interval that leaves out `outside` − 2 of the points holds kCoreShare of the population.
  const std::size_t outside = sure_successes(sorted.size(), 1 - kCoreShare, risk / kIntervals);
  if (outside < 2) return kInfinity;
  double shortest = kInfinity;
  for (std::size_t interval = 0; interval < kIntervals; ++interval) {
    const std::size_t first = (outside - 2) * interval / (kIntervals - 1);
    shortest = std::min(shortest, sorted[first + sorted.size() + 1 - outside].value - sorted[first].value);
  }
  return shortest / 2;
}

double iqr_limit(std::span<const Point> sorted, double risk) {
  const std::size_t rank = sure_successes(sorted.size(), 0.25, risk / 2);
  return rank == 0 ? kInfinity : sorted[sorted.size() - rank].value - sorted[rank - 1].value;
}

double background_efficiency_limit(std::span<const Point> sorted, double efficiency, double risk) {
  Sample signal;
  std::ranges::copy_if(sorted, std::back_inserter(signal), &Point::is_signal);
  const std::size_t rank = sure_successes(signal.size(), 1 - efficiency, risk / 2);
  if (rank == 0) return 1;
  const double threshold = signal[rank - 1].value;
  const auto passes = [&](const Point& point) { return !point.is_signal && point.value >= threshold; };
  return chance_limit(sorted.size() - signal.size(), std::ranges::count_if(sorted, passes), risk / 2);
}

double auc_limit(std::span<const Point> sorted, double risk) {
  const auto signal = std::ranges::count_if(sorted, &Point::is_signal);
  const auto pairs = static_cast<double>(std::min(signal, std::ssize(sorted) - signal));
  if (pairs == 0) return 0;
  const double seen = auc(sorted);
  double low = 0;
  double high = seen;
  for (int step = 0; step < kHalvings; ++step) {
    const double middle = (low + high) / 2;
    (pairs * divergence(seen, middle) >= -std::log(risk) ? low : high) = middle;
  }
  return low;
}

}  // namespace qrace::metrics
