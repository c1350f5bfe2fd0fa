#include "scheduler/race/rules/guard.hpp"

#include <gtest/gtest.h>

namespace qrace {
namespace {

TEST(Guard, MakesAScheduleThatIgnoresTheLowestFloorAttendToIt) {
  // Candidate j's losses are all j, and the rule would spend everything on all but the first.
  const study::RaceConfig config{.guarantee = {.quantile = 0.94}};
  Ledger ledger(config, new_lineup(config, 5));
  Guard guard;
  std::uint32_t trimmed_rounds = 0;
  for (std::uint32_t round = 1; round <= 12; ++round) {
    Plan plan;
    for (std::uint32_t j = round == 1 ? 0 : 1; j < 5; ++j) {
      plan.allocations.push_back({j, ledger.capped(j, std::max(2U, 2 * ledger[j].runs()))});
    }
    guard.restrain(plan, ledger);
    trimmed_rounds += round > 1 && plan.allocations.back().candidate == 0;
    for (const Allocation& allocation : plan.allocations) {
      while (ledger[allocation.candidate].runs() < allocation.until)
        ledger.count(allocation.candidate, allocation.candidate, round);
    }
    const std::uint64_t at_the_lowest_floor = 4 * 2 + ledger[0].runs();
    EXPECT_LE(ledger.runs(), Guard::kFactor * at_the_lowest_floor);
    EXPECT_TRUE(round > 6 || trimmed_rounds == 0);
  }
  EXPECT_GT(trimmed_rounds, 0U);
}

}  // namespace
}  // namespace qrace
