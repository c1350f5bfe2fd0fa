#include "scheduler/race/rules/schedule.hpp"

namespace qrace {
namespace {

/// One run of every survivor a round.
class Lockstep final : public Schedule {
 public:
  Plan next_round(const Ledger& ledger) override {
    if (ledger.capped(round_ + 1) == round_) return {};
    ++round_;
    const auto survivors = ledger.survivors();
    return {.batches = batches_until(survivors, round_),
            .prospects = batches_until(survivors, ledger.capped(round_ + kLookAhead))};
  }

 private:
  static constexpr std::uint32_t kLookAhead = 32;

  std::uint32_t round_ = 0;
};

}  // namespace

std::unique_ptr<Schedule> lockstep_schedule() { return std::make_unique<Lockstep>(); }

}  // namespace qrace
