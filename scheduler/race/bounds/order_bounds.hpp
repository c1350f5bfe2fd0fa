#pragma once

#include <cstdint>
#include <functional>
#include <queue>
#include <vector>

#include "scheduler/race/bounds/bounds.hpp"

namespace qrace {

/// One candidate's floor and ceiling as running order statistics, in logarithmic time a loss.
class OrderBounds {
 public:
  /// After `heads`, the first loss is a floor whatever the tables say.
  explicit OrderBounds(bool heads = false) : heads_(heads) {}

  bool heads() const { return heads_; }

  /// Takes the candidate's loss number `runs`, from 1, which the tables must reach.
  Interval add(RunLoss loss, std::uint32_t runs, const RankTables& ranks) {
    const auto ceiling_rank = ranks.ceiling[runs];
    return {.floor = floor_.add(loss.for_floor(), heads_ && runs == 1 ? 1 : ranks.floor[runs]),
            .ceiling = -ceiling_.add(-loss.for_ceiling(), ceiling_rank == 0 ? 0 : runs + 1 - ceiling_rank)};
  }

 private:
  /// The running maximum of the rank-th largest value. Values below it can never matter again.
  class Rising {
   public:
    double add(double value, std::uint32_t rank) {
      if (value > bound_) above_.push(value);
      for (; rank > 0 && above_.size() >= rank; above_.pop()) bound_ = above_.top();
      return bound_;
    }

   private:
    double bound_ = -kInfinity;
    std::priority_queue<double, std::vector<double>, std::greater<>> above_;
  };

  bool heads_;
  Rising floor_;
  Rising ceiling_;  ///< A ceiling is the floor of the negated losses.
};

}  // namespace qrace
