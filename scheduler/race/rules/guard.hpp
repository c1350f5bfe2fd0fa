#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "scheduler/race/rules/rule.hpp"

namespace qrace {

/// Keeps a tuned rule within a constant factor of the one that runs only the lowest floors, whose cost is proved.
/// See "The cost of `certified`" in docs/theory.md.
class Guard {
 public:
  /// The race never has more than this many runs for each one in an allocation that began at the lowest floor.
  static constexpr std::uint64_t kFactor = 32;

  /// Call it on every round's plan. If the plan could break that limit, it is cut to its lowest floors, and a
  /// candidate with the lowest of all gets up to as many runs again as it has.
  void restrain(Plan& plan, const Ledger& ledger);

 private:
  std::uint64_t credit_ = 0;
  /// The last round's candidates at the lowest floor, and the runs that they had before it.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> earning_;
};

}  // namespace qrace
