#include "scheduler/race/rules/rule.hpp"

namespace qrace {
namespace {

/// The same number of runs for every candidate, in one round.
class Exhaustive final : public RaceRule {
 public:
  Plan next_round(const Ledger& ledger) override {
    return {.allocations = allocations_until(ledger.newcomers(), ledger.config().instances)};
  }
};

}  // namespace

std::unique_ptr<RaceRule> exhaustive_rule() { return std::make_unique<Exhaustive>(); }

}  // namespace qrace
