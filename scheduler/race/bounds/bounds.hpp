#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/study/group.hpp"
#include "scheduler/race/run_loss.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

/// The floors and ceilings of all candidates. Each holds at every number of runs, except with the probability that
/// its candidate's levels allow.
class Bounds {
 public:
  virtual ~Bounds() = default;

  /// The runs before which no floor can rule the candidate out.
  virtual std::uint32_t first_floor(std::uint32_t candidate) const = 0;

  /// `runs`, or the most runs that the candidate can need if that is less.
  virtual std::uint32_t capped(std::uint32_t candidate, std::uint32_t runs) = 0;

  /// Takes a candidate's losses in instance order, and returns its bounds so far, which only ever close in.
  virtual Interval add(RunId run, RunLoss loss) = 0;

  /// Where the bounds are order statistics, the tables for each set of levels, as far as losses have needed them.
  virtual std::vector<RankTables> ranks() const { return {}; }
};

/// Order statistics, with the ranks that suit the guarantee.
std::unique_ptr<Bounds> quantile_bounds(const study::Guarantee& guarantee, std::span<const study::Group> groups);

/// Betting bounds on the mean of losses between 0 and `loss_cap`; a higher loss counts as the cap.
std::unique_ptr<Bounds> mean_bounds(const study::Guarantee& guarantee, std::span<const study::Group> groups);

}  // namespace qrace
