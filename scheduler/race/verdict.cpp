#include "scheduler/race/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace qrace {

double sample_quantile(std::span<const double> losses, double level) {
  // 0.55 × 100 is 55.00000000000001, and must not round up to 56.
  const double size = losses.size();
  const auto rank = static_cast<std::ptrdiff_t>(std::clamp(std::ceil(level * size * (1 - 1e-14)), 1.0, size));
  if (rank == std::ssize(losses)) return std::ranges::max(losses);
  std::vector<double> copy(losses.begin(), losses.end());
  std::ranges::nth_element(copy, copy.begin() + rank - 1);
  return copy[rank - 1];
}

double score(const study::Guarantee& guarantee, std::span<const double> losses) {
  if (losses.empty()) return kInfinity;
  if (study::by_quantile(guarantee)) return sample_quantile(losses, guarantee.quantile);
  if (guarantee.criterion == study::Criterion::min) return std::ranges::min(losses);
  if (guarantee.criterion == study::Criterion::max) return std::ranges::max(losses);
  double sum = 0;
  for (const double loss : losses) sum += std::min(loss, guarantee.loss_cap.value_or(kInfinity));
  return sum / losses.size();
}

double outlook(const study::Guarantee& guarantee, std::span<const double> losses, double errors) {
  const double size = losses.size();
  if (study::by_quantile(guarantee)) {
    const double level = (guarantee.quantile + guarantee.rival_quantile) / 2;
    return sample_quantile(losses, level + errors * std::sqrt(level * (1 - level) / size));
  }
  const double mean = score(guarantee, losses);
  double squares = 0;
  for (const double loss : losses) squares += std::pow(std::min(loss, *guarantee.loss_cap) - mean, 2);
  return mean + errors * std::sqrt(squares) / size;
}

}  // namespace qrace
