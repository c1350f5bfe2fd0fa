#pragma once

#include <cstdint>

#include "common/contest.hpp"
#include "scheduler/race/bounds/walk.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

/// The rank tables of a quantile guarantee, built as far as they are asked for.
///
/// Each table follows a plan for spending its part of δ over the runs, and takes at every step the boldest rank whose
/// exact probability of an error so far stays within that plan. See "The rank tables" in docs/theory.md.
class Ranks {
 public:
  Ranks(const Guarantee& guarantee, std::uint32_t candidates);

  /// Builds the tables for up to `runs` runs, or up to the cap T* if that is less, and returns which it was.
  /// At the cap the ranks have crossed: a candidate's floor has reached its ceiling.
  std::uint32_t reach(std::uint32_t runs);

  const RankTables& tables() const { return tables_; }

  /// A number of runs that the cap cannot exceed, known without building the tables; infinite if p′ = p.
  double horizon() const { return horizon_; }

 private:
  double ceiling_spent(double runs) const;
  double floor_spent(double runs) const;

  double ceiling_level_;  ///< δ_U / n
  double floor_level_;    ///< δ_L
  double horizon_;
  double early_runs_;   ///< The runs that expose a candidate which is plainly worse.
  double late_runs_;    ///< The runs that tell two close candidates apart.
  double early_share_;  ///< The part of δ_L that is spent around `early_runs_`.
  Walk ceiling_walk_;
  Walk floor_walk_;
  RankTables tables_{{0}, {0}};
  bool crossed_ = false;
};

/// The Kullback-Leibler divergence between coins with these two rates.
double divergence(double rate, double from);

}  // namespace qrace
