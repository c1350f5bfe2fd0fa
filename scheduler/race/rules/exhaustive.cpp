#include "scheduler/race/rules/schedule.hpp"

namespace qrace {
namespace {

/// The same number of runs for every candidate, in one round.
class Exhaustive final : public Schedule {
 public:
  Plan next_round(const Ledger& ledger) override {
    if (ledger.runs() > 0) return {};
    return {.stints = stints_until(ledger.survivors(), ledger.contest().instances)};
  }
};

}  // namespace

std::unique_ptr<Schedule> exhaustive_schedule() { return std::make_unique<Exhaustive>(); }

}  // namespace qrace
