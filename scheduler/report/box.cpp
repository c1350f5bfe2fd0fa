#include "scheduler/report/box.hpp"

#include <algorithm>

#include "scheduler/race/verdict.hpp"

namespace qrace {

Box summarise(std::span<const double> losses) {
  if (losses.empty()) return {};
  return {.runs = losses.size(),
          .failed = static_cast<std::uint64_t>(std::ranges::count(losses, kInfinity)),
          .least = std::ranges::min(losses),
          .lower = sample_quantile(losses, 0.25),
          .median = sample_quantile(losses, 0.5),
          .upper = sample_quantile(losses, 0.75),
          .greatest = std::ranges::max(losses)};
}

double far_above(double reference) { return reference + std::abs(reference) / 2; }

}  // namespace qrace
