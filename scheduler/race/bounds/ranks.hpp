#pragma once

#include <cstdint>

#include "common/study/group.hpp"
#include "scheduler/race/bounds/walk.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

/// The rank tables of a quantile guarantee, built as far as they are asked for.
///
/// Each table follows a plan for spending its part of δ over the runs, and takes at every step the boldest rank whose
/// exact probability of an error so far stays within that plan. See "The rank tables" in docs/theory.md.
class Ranks {
 public:
  /// When the tables spend their levels.
  struct Timing {
    double ceiling_runs;
    double ceiling_steepness;
    double early_runs;
    double late_runs;
    double most_early;  ///< The share of a floor's level.
  };

  Ranks(const study::Guarantee& guarantee, const study::Levels& levels);

  /// Builds the tables for up to `runs` runs, or up to the cap T* if that is less, and returns which it was.
  /// At the cap the ranks have crossed: a candidate's floor has reached its ceiling.
  std::uint32_t reach(std::uint32_t runs);

  const RankTables& tables() const { return tables_; }

  /// The runs after which there is a floor at the latest.
  std::uint32_t first_floor() const { return first_floor_; }

  /// A number of runs that the cap cannot exceed, known without building the tables; infinite if p′ = p.
  double horizon() const { return horizon_; }

 private:
  /// The share of its level that each table may have spent after so many runs.
  double ceiling_spent(double runs) const;
  double floor_spent(double runs) const;

  Timing timing_;
  double crowd_;          ///< From 0 with few candidates to 1 with many.
  double ceiling_level_;  ///< δ_U / n
  double coin_;           ///< φ
  double coin_risk_;
  double floor_level_;  ///< What the coin leaves of a floor's level.
  double horizon_;
  std::uint32_t first_floor_;
  double first_share_;  ///< What the first floor costs of that level.
  double early_runs_;   ///< The scale of the runs that expose a candidate which is plainly worse.
  double late_runs_;    ///< The scale of the runs that tell two close candidates apart.
  Walk ceiling_walk_;
  Walk floor_walk_;
  RankTables tables_{{0}, {0}};
  bool crossed_ = false;
};

/// The Kullback-Leibler divergence between coins with these two rates.
double divergence(double rate, double from);

}  // namespace qrace
