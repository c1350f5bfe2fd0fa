#include <algorithm>

#include "scheduler/race/rules/schedule.hpp"

namespace qrace {
namespace {

/// After a warm-up, keeps the better-scored half, rounded down, and gives each one more run, until one is left.
class Halving final : public Schedule {
 public:
  Plan next_round(const Ledger& ledger) override {
    Plan plan;
    auto kept = ledger.survivors();
    std::uint32_t until = ledger.contest().warmup;
    if (ledger.runs() > 0) {
      std::ranges::stable_sort(kept, {}, [&](auto candidate) { return ledger.score(candidate); });
      const auto half = std::max<std::ptrdiff_t>(1, std::ssize(kept) / 2);
      plan.dropped.assign(kept.begin() + half, kept.end());
      kept.resize(half);
      until = ledger[kept[0]].runs() + 1;
      if (half == 1 || until > kMostInstances) return plan;
    }
    plan.stints = stints_until(kept, until);
    if (kept.size() >= 4) plan.prospects = stints_until(kept, ledger.capped(until + 1));
    return plan;
  }
};

}  // namespace

std::unique_ptr<Schedule> halving_schedule() { return std::make_unique<Halving>(); }

}  // namespace qrace
