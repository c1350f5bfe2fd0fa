#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "scheduler/race/ledger.hpp"

namespace qrace {

/// The survivors that look best.
struct Front {
  std::vector<std::uint32_t> runners;  ///< In order of index; never empty.
  std::uint32_t leader = 0;            ///< The one of them with the most runs.
  double aim = -kInfinity;             ///< A hopeful guess at the final θ.
};

/// Guesses who will win. It steers the race, and enters no proof.
class LeaderEstimator {
 public:
  /// Every survivor must have a run.
  Front look(const Ledger& ledger, std::span<const std::uint32_t> survivors);

 private:
  struct Estimate {
    std::uint32_t runs = 0;
    double outlook = 0;
  };

  std::vector<Estimate> sightings_;
  std::size_t looks_ = 0;
  double noise_ = 0;  ///< The width of the last leader's losses.
};

}  // namespace qrace
