#pragma once

#include <cstdint>
#include <memory>

#include "common/study/race_config.hpp"
#include "scheduler/race/run_loss.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

struct Interval {
  double floor = -kInfinity;
  double ceiling = kInfinity;
};

/// The floors and ceilings of all candidates. With the guarantee's confidence, all the ceilings and any one floor
/// hold together at every number of runs.
class Bounds {
 public:
  virtual ~Bounds() = default;

  /// The runs before which no floor can rule a candidate out.
  virtual std::uint32_t first_floor() const = 0;

  /// `runs`, or the most runs that a candidate can need if that is less.
  virtual std::uint32_t capped(std::uint32_t runs) = 0;

  /// Takes a candidate's losses in instance order, and returns its bounds so far, which only ever close in.
  virtual Interval add(RunId run, RunLoss loss) = 0;

  /// The tables for up to `runs` runs, where the bounds are order statistics.
  virtual RankTables ranks(std::uint32_t /*runs*/) { return {}; }
};

/// Order statistics, with the ranks that suit the guarantee.
std::unique_ptr<Bounds> quantile_bounds(const study::Guarantee& guarantee, std::uint32_t candidates);

/// Betting bounds on the mean of losses between 0 and `loss_cap`; a higher loss counts as the cap.
std::unique_ptr<Bounds> mean_bounds(const study::Guarantee& guarantee, std::uint32_t candidates);

}  // namespace qrace
