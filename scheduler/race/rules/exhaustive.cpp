#include "scheduler/race/rules/rule.hpp"

namespace qrace {
namespace {

/// The same number of runs for every candidate, in one round.
class Exhaustive final : public RaceRule {
 public:
  Plan next_round(const Ledger& ledger) override {
    if (ledger.runs() > 0) return {};
    return {.allocations = allocations_until(ledger.survivors(), ledger.config().instances)};
  }
};

}  // namespace

std::unique_ptr<RaceRule> exhaustive_rule() { return std::make_unique<Exhaustive>(); }

}  // namespace qrace
