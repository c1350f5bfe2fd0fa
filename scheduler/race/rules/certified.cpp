#include <algorithm>
#include <cmath>

#include "scheduler/race/rules/schedule.hpp"
#include "scheduler/race/verdict.hpp"

namespace qrace {
namespace {

/// Runs the front-runners to lower θ, and parks the candidates whose floor is above the front-runners' scores.
class Certified final : public Schedule {
 public:
  Plan next_round(const Ledger& ledger) override {
    auto survivors = ledger.survivors();
    if (ledger.runs() == 0) return {.batches = batches_until(survivors, ledger.capped(2))};
    std::ranges::stable_sort(survivors, {}, [&](auto candidate) { return ledger.score(candidate); });
    Plan plan{.threshold = -kInfinity};
    std::uint64_t held = 0;
    for (const auto candidate : survivors) {
      const auto runs = ledger[candidate].runs();
      const bool leads = held < 128;
      const auto until = ledger.capped(runs + std::max(runs / 4, leads ? std::min(runs, 32U) : 1));
      if (until == runs) continue;
      held += runs;
      if (leads) plan.threshold = std::max(ledger.score(candidate), ledger[candidate].bounds.floor);
      if (!leads && ledger[candidate].bounds.floor > plan.threshold) continue;
      plan.batches.push_back({candidate, until, leads});
      plan.prospects.push_back({candidate, ledger.capped(2 * until)});
    }
    return plan;
  }
};

}  // namespace

std::unique_ptr<Schedule> certified_schedule() { return std::make_unique<Certified>(); }

}  // namespace qrace
