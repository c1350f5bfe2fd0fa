#include <bit>

#include "scheduler/race/rules/schedule.hpp"

namespace qrace {
namespace {

/// One run of every survivor a round.
class Lockstep final : public Schedule {
 public:
  Plan next_round(const Ledger& ledger) override {
    if (ledger.capped(round_ + 1) == round_) return {};
    // Scoring reads every loss, which is too much to do each round.
    if (std::has_single_bit(round_) || (favourite_ && ledger[*favourite_].fate == Fate::eliminated)) {
      favourite_ = ledger.best_scored();
    }
    ++round_;
    const auto survivors = ledger.survivors();
    return {.stints = stints_until(survivors, round_),
            .prospects = stints_until(survivors, ledger.capped(round_ + kLookAhead)),
            .favourite = favourite_};
  }

 private:
  static constexpr std::uint32_t kLookAhead = 32;

  std::uint32_t round_ = 0;
  std::optional<std::uint32_t> favourite_;
};

}  // namespace

std::unique_ptr<Schedule> lockstep_schedule() { return std::make_unique<Lockstep>(); }

}  // namespace qrace
