#include "scheduler/race/rules/cheapest.hpp"

#include <algorithm>

namespace qrace {
namespace {

/// A candidate that looks good enough after this many runs is likely to be; fewer runs count in proportion.
constexpr std::uint32_t kConvincingRuns = 16;

}  // namespace

Plan plan_cheapest(const Ledger& ledger) {
  auto survivors = ledger.survivors();
  std::ranges::stable_sort(survivors, {}, [&](std::uint32_t candidate) { return ledger.cost(candidate); });
  Plan plan;
  std::uint32_t promising_runs = 0;
  for (const auto candidate : survivors) {
    const auto runs = ledger[candidate].runs();
    const auto until = ledger.capped(candidate, runs + std::max(runs, std::min(3 * runs, 4 * kConvincingRuns)));
    if (until == runs) continue;
    plan.prospects.push_back({candidate, ledger.capped(candidate, 2 * until)});
    if (promising_runs >= kConvincingRuns) continue;
    plan.allocations.push_back({.candidate = candidate, .until = until, .goal = ledger.bound()});
    if (ledger.score(candidate) <= ledger.bound()) promising_runs += runs;
  }
  return plan;
}

}  // namespace qrace
