#include "scheduler/race/rules/guard.hpp"

#include <algorithm>

namespace qrace {

void Guard::restrain(Plan& plan, const Ledger& ledger) {
  for (const auto& [candidate, runs] : earning_) credit_ += ledger[candidate].runs() - runs;
  earning_.clear();

  const auto floor_of = [&](std::uint32_t candidate) { return ledger[candidate].bounds.floor; };
  const auto lowest = std::ranges::min(ledger.survivors(), {}, floor_of);
  const auto earns = [&](const Batch& batch) { return floor_of(batch.candidate) == floor_of(lowest); };
  const auto cost = [&](const Batch& batch) { return earns(batch) ? 0 : batch.until - ledger[batch.candidate].runs(); };

  std::uint64_t allowance = kFactor * credit_ - ledger.runs();
  std::uint64_t planned = 0;
  for (const Batch& batch : plan.batches) planned += cost(batch);
  if (planned > allowance) {
    std::erase_if(plan.batches, [&](const Batch& batch) { return batch.candidate == lowest; });
    std::ranges::stable_sort(plan.batches, {}, [&](const Batch& batch) { return floor_of(batch.candidate); });
    auto kept = plan.batches.begin();
    for (; cost(*kept) <= allowance; ++kept) allowance -= cost(*kept);
    plan.batches.erase(kept, plan.batches.end());
    const auto runs = ledger[lowest].runs();
    if (const auto until = ledger.capped(2 * runs); until > runs) plan.batches.push_back({lowest, until});
  }

  for (const Batch& batch : plan.batches) {
    if (earns(batch)) earning_.emplace_back(batch.candidate, ledger[batch.candidate].runs());
  }
}

}  // namespace qrace
