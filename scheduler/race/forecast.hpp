#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "common/study/candidate.hpp"
#include "common/study/race_config.hpp"

namespace qrace {

/// How many runs a race will count, before any loss is known.
struct Forecast {
  std::uint64_t least = 0;  ///< No race that names a winner on these terms is shorter.
  /// A simulated race on a made-up field: a few candidates near the best, and most plainly worse.
  std::uint64_t likely = 0;
  bool likely_is_more = false;             ///< The simulation was cut short at `likely`.
  std::optional<std::uint64_t> most;       ///< No race is longer. None where only kMostInstances limits it.
  std::optional<std::uint32_t> most_each;  ///< The same for one candidate.
};

/// For a space of so many candidates, which may be infinite under `top_share`. Takes a tenth of a second or so.
/// `noises` has the `usual_noise` of each family in it, and each family is as likely to hold the winner.
Forecast forecast(const study::RaceConfig& config, double space, const std::set<double>& noises = {study::kUsualNoise});

/// The expected runs below which no method at all can give a quantile guarantee. See docs/theory.md.
struct LowerBounds {
  double easiest = 0;  ///< When every run of every rival is worse than every run of the best.
  double hardest = 0;  ///< When all rivals just miss the guarantee.
};

/// None under other criteria or `top_share`, and under rules that certify nothing.
std::optional<LowerBounds> lower_bounds(const study::RaceConfig& config, std::uint32_t candidates);

/// The expected runs that any method needs to rule out a candidate of which this share of runs would beat the best.
double runs_to_rule_out(const study::Guarantee& guarantee, double share);

}  // namespace qrace
