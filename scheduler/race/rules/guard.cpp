#include "scheduler/race/rules/guard.hpp"

#include <algorithm>

namespace qrace {

void Guard::restrain(Plan& plan, const Ledger& ledger) {
  if (credit_ == 0 && earning_.empty()) credit_ = ledger.runs();  // Those of a head start.
  for (const auto& [candidate, runs] : earning_) credit_ += ledger[candidate].runs() - runs;
  earning_.clear();

  const auto floor_of = [&](std::uint32_t candidate) { return ledger[candidate].bounds.floor; };
  const auto lowest = std::ranges::min(ledger.survivors(), {}, floor_of);
  const auto earns = [&](const Allocation& allocation) { return floor_of(allocation.candidate) == floor_of(lowest); };
  const auto cost = [&](const Allocation& allocation) {
    return earns(allocation) ? 0 : allocation.until - ledger[allocation.candidate].runs();
  };

  std::uint64_t allowance = std::max(kFactor * credit_, ledger.runs()) - ledger.runs();
  std::uint64_t planned = 0;
  for (const Allocation& allocation : plan.allocations) planned += cost(allocation);
  if (planned > allowance) {
    std::erase_if(plan.allocations, [&](const Allocation& allocation) { return allocation.candidate == lowest; });
    std::ranges::stable_sort(plan.allocations, {},
                             [&](const Allocation& allocation) { return floor_of(allocation.candidate); });
    auto kept = plan.allocations.begin();
    for (; cost(*kept) <= allowance; ++kept) allowance -= cost(*kept);
    plan.allocations.erase(kept, plan.allocations.end());
    const auto runs = ledger[lowest].runs();
    if (const auto until = ledger.capped(lowest, 2 * runs); until > runs) plan.allocations.push_back({lowest, until});
  }

  for (const Allocation& allocation : plan.allocations) {
    if (earns(allocation)) earning_.emplace_back(allocation.candidate, ledger[allocation.candidate].runs());
  }
}

}  // namespace qrace
