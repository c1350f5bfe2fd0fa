#include <algorithm>

#include "scheduler/race/rules/rule.hpp"

namespace qrace {
namespace {

/// After a warm-up, keeps the better-scored half, rounded down, and gives each one more run, until one is left.
class Halving final : public RaceRule {
 public:
  Plan next_round(const Ledger& ledger) override {
    Plan plan;
    auto kept = ledger.survivors();
    std::uint32_t until = ledger.config().warmup;
    if (ledger.runs() > 0) {
      std::ranges::stable_sort(kept, {}, [&](auto candidate) { return ledger.score(candidate); });
      const auto half = std::max<std::ptrdiff_t>(1, std::ssize(kept) / 2);
      plan.dropped.assign(kept.begin() + half, kept.end());
      kept.resize(half);
      until = ledger[kept[0]].runs() + 1;
      if (half == 1 || until > study::kMostInstances) return plan;
    }
    plan.allocations = allocations_until(kept, until);
    if (kept.size() >= 4) plan.prospects = allocations_until(kept, std::min(until + 1, study::kMostInstances));
    return plan;
  }
};

}  // namespace

std::unique_ptr<RaceRule> halving_rule() { return std::make_unique<Halving>(); }

}  // namespace qrace
