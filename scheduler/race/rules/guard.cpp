#include "scheduler/race/rules/guard.hpp"

#include <algorithm>

namespace qrace {

void Guard::restrain(Plan& plan, const Ledger& ledger) {
  for (const auto& [candidate, runs] : earning_) credit_ += ledger[candidate].runs() - runs;
  earning_.clear();

  const auto floor_of = [&](std::uint32_t candidate) { return ledger[candidate].bounds.floor; };
  const auto lowest = std::ranges::min(ledger.survivors(), {}, floor_of);
  const auto earns = [&](const Stint& stint) { return floor_of(stint.candidate) == floor_of(lowest); };
  const auto cost = [&](const Stint& stint) { return earns(stint) ? 0 : stint.until - ledger[stint.candidate].runs(); };

  std::uint64_t allowance = kFactor * credit_ - ledger.runs();
  std::uint64_t planned = 0;
  for (const Stint& stint : plan.stints) planned += cost(stint);
  if (planned > allowance) {
    std::erase_if(plan.stints, [&](const Stint& stint) { return stint.candidate == lowest; });
    std::ranges::stable_sort(plan.stints, {}, [&](const Stint& stint) { return floor_of(stint.candidate); });
    auto kept = plan.stints.begin();
    for (; cost(*kept) <= allowance; ++kept) allowance -= cost(*kept);
    plan.stints.erase(kept, plan.stints.end());
    const auto runs = ledger[lowest].runs();
    if (const auto until = ledger.capped(2 * runs); until > runs) plan.stints.push_back({lowest, until});
  }

  for (const Stint& stint : plan.stints) {
    if (earns(stint)) earning_.emplace_back(stint.candidate, ledger[stint.candidate].runs());
  }
}

}  // namespace qrace
