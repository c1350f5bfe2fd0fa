#include <bit>

#include "scheduler/race/rules/rule.hpp"

namespace qrace {
namespace {

/// One run of every survivor a round.
class Lockstep final : public RaceRule {
 public:
  Plan next_round(const Ledger& ledger) override {
    // Scoring reads every loss, which is too much to do each round.
    if (std::has_single_bit(round_) || (favourite_ && ledger[*favourite_].fate == Fate::eliminated)) {
      favourite_ = ledger.best_scored();
    }
    ++round_;
    Plan plan{.favourite = favourite_};
    for (const auto candidate : ledger.survivors()) {
      const auto runs = ledger[candidate].runs();
      if (ledger.capped(candidate, runs + 1) == runs) continue;
      plan.allocations.push_back({candidate, runs + 1});
      plan.prospects.push_back({candidate, ledger.capped(candidate, runs + 1 + kLookAhead)});
    }
    return plan;
  }

 private:
  static constexpr std::uint32_t kLookAhead = 32;

  std::uint32_t round_ = 0;
  std::optional<std::uint32_t> favourite_;
};

}  // namespace

std::unique_ptr<RaceRule> lockstep_rule() { return std::make_unique<Lockstep>(); }

}  // namespace qrace
