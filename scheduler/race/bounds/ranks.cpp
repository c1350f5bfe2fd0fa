#include "scheduler/race/bounds/ranks.hpp"

#include <algorithm>
#include <cmath>

namespace qrace {
namespace {

/// Far more than the rounding of the recursion can add up to.
constexpr double kRoundingMargin = 1e-6;
/// The part of each level that is kept for the horizon, where it forces the ranks to cross.
constexpr double kReserve = 0.01;

/// Rises from 0 to 1, and is one half at `middle`.
double ramp(double runs, double middle, double steepness) { return 1 / (1 + std::pow(middle / runs, steepness)); }

}  // namespace

double divergence(double rate, double from) {
  const auto term = [](double p, double q) { return p > 0 ? p * std::log(p / q) : 0; };
  return term(rate, from) + term(1 - rate, 1 - from);
}

Ranks::Ranks(const Guarantee& guarantee, std::uint32_t candidates)
    : ceiling_walk_(guarantee.quantile), floor_walk_(1 - guarantee.rival_quantile) {
  const double p = guarantee.quantile;
  const double rival = guarantee.rival_quantile;
  const double delta = (1 - guarantee.confidence) * (1 - kRoundingMargin);
  floor_level_ = 0.85 * delta;
  ceiling_level_ = (delta - floor_level_) / candidates;

  const double middle = (p + rival) / 2;
  const auto runs_to_reject = [&](double rate, double level) {
    return -std::log(kReserve * level) / std::max(divergence(middle, rate), 0.0);
  };
  horizon_ = std::ceil(std::max(runs_to_reject(p, ceiling_level_), runs_to_reject(rival, floor_level_)));

  const double gap = std::max(rival - p, std::min(p, 1 - p) / 20);
  early_runs_ = 0.5 / (1 - rival);
  late_runs_ = p * (1 - p) / (gap * gap);
  early_share_ = candidates / (candidates + 200.0) * 0.8;
}

double Ranks::ceiling_spent(double runs) const {
  return runs >= horizon_ ? 1 : (1 - kReserve) * ramp(runs, -late_runs_ * std::log(ceiling_level_), 2);
}

double Ranks::floor_spent(double runs) const {
  if (runs >= horizon_) return 1;
  return (1 - kReserve) * std::lerp(ramp(runs, 2 * late_runs_, 1), ramp(runs, early_runs_, 1.2), early_share_);
}

std::uint32_t Ranks::reach(std::uint32_t runs) {
  for (auto t = static_cast<std::uint32_t>(tables_.floor.size()); t <= runs && !crossed_; ++t) {
    const auto advance = [](Walk& walk, double level) {
      walk.step();
      const auto hits = walk.fewest_within(level);
      walk.stop_from(hits);
      return hits;
    };
    const auto below = advance(ceiling_walk_, ceiling_level_ * ceiling_spent(t));
    const auto above = advance(floor_walk_, floor_level_ * floor_spent(t));
    tables_.ceiling.push_back(below <= t ? t + 1 - below : 0);
    tables_.floor.push_back(above <= t ? above : 0);
    crossed_ = above + below <= t + 1;
  }
  return std::min<std::uint32_t>(runs, tables_.floor.size() - 1);
}

}  // namespace qrace
