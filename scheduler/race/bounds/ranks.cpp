#include "scheduler/race/bounds/ranks.hpp"

#include <algorithm>
#include <cmath>

namespace qrace {
namespace {

/// The part of each level that is kept for the horizon, where it forces the ranks to cross.
constexpr double kReserve = 0.01;

// Any values of the rest give valid tables. The bounds on cost in docs/theory.md are worked out for these.
constexpr double kFirstShareOfFew = 0.1;
constexpr double kFirstShareOfMany = 0.5;
constexpr double kUsualGap = 0.2;
constexpr double kEarlySteepness = 0.9;
constexpr double kLateSteepness = 1.6;

constexpr Ranks::Timing kUsualTiming{
    .ceiling_runs = 1.1, .ceiling_steepness = 2.25, .early_runs = 0.25, .late_runs = 1.6, .most_early = 1};
/// The coin has spent early already. What is left goes later, to the winner's own bounds.
constexpr Ranks::Timing kWithCoin{
    .ceiling_runs = 2, .ceiling_steepness = 3, .early_runs = 0.25, .late_runs = 5, .most_early = 0.9};
/// Floors have a large level here, and most rivals are out within their first few runs.
constexpr Ranks::Timing kUnderTopShare{
    .ceiling_runs = 1.1, .ceiling_steepness = 2.25, .early_runs = 0.1, .late_runs = 1.6, .most_early = 1};

/// Rises from 0 to 1, and is one half at `middle`.
double ramp(double runs, double middle, double steepness) { return 1 / (1 + std::pow(middle / runs, steepness)); }

}  // namespace

double divergence(double rate, double from) {
  const auto term = [](double p, double q) { return p > 0 ? p * std::log(p / q) : 0; };
  return term(rate, from) + term(1 - rate, 1 - from);
}

Ranks::Ranks(const study::Guarantee& guarantee, const study::Levels& levels)
    : timing_(levels.coin > 0           ? kWithCoin
              : guarantee.top_share > 0 ? kUnderTopShare
                                        : kUsualTiming),
      crowd_(levels.crowd),
      ceiling_level_(levels.ceiling),
      coin_(levels.coin),
      coin_risk_(levels.coin * (1 - guarantee.rival_quantile)),
      floor_level_(levels.floor - coin_risk_),
      ceiling_walk_(guarantee.quantile),
      floor_walk_(1 - guarantee.rival_quantile) {
  const double p = guarantee.quantile;
  const double rival = guarantee.rival_quantile;

  const auto runs_to_reject = [&](double rate, double level) {
    const double information = divergence((p + rival) / 2, rate);
    return information > 0 ? std::ceil(-std::log(kReserve * level) / information) : kInfinity;
  };
  horizon_ = std::max(runs_to_reject(p, ceiling_level_), runs_to_reject(rival, floor_level_));

  const double affordable = floor_level_ * std::lerp(kFirstShareOfFew, kFirstShareOfMany, crowd_);
  first_floor_ = std::max(1.0, std::ceil(std::log(affordable / std::max(1 - coin_, affordable)) / std::log1p(-rival)));
  first_share_ = (1 - coin_) * std::pow(1 - rival, first_floor_) / floor_level_;

  const double gap = rival > p ? rival - p : kUsualGap * std::min(p, 1 - p);
  early_runs_ = timing_.early_runs / (1 - rival);
  late_runs_ = p * (1 - p) / (gap * gap);
}

double Ranks::ceiling_spent(double runs) const {
  if (runs >= horizon_) return 1;
  return (1 - kReserve) *
         ramp(runs, timing_.ceiling_runs * late_runs_ * -std::log(ceiling_level_), timing_.ceiling_steepness);
}

double Ranks::floor_spent(double runs) const {
  if (runs >= horizon_) return 1;
  const double late = ramp(runs, timing_.late_runs * late_runs_, kLateSteepness);
  const double early = ramp(runs, early_runs_, kEarlySteepness);
  return (runs >= first_floor_ ? first_share_ : 0) +
         (1 - kReserve - first_share_) * std::lerp(late, early, std::min(crowd_, timing_.most_early));
}

std::uint32_t Ranks::reach(std::uint32_t runs) {
  for (auto t = static_cast<std::uint32_t>(tables_.floor.size()); t <= runs && !crossed_; ++t) {
    ceiling_walk_.step();
    floor_walk_.step();
    if (t == 1) floor_walk_.stop_share(coin_);
    const auto advance = [](Walk& walk, double level) {
      const auto hits = walk.fewest_within(level);
      walk.stop_from(hits);
      return hits;
    };
    const auto below = advance(ceiling_walk_, ceiling_level_ * ceiling_spent(t));
    const auto above = advance(floor_walk_, coin_risk_ + floor_level_ * floor_spent(t));
    tables_.ceiling.push_back(below <= t ? t + 1 - below : 0);
    tables_.floor.push_back(above <= t ? above : 0);
    crossed_ = above + below <= t + 1;
  }
  return std::min<std::uint32_t>(runs, tables_.floor.size() - 1);
}

}  // namespace qrace
