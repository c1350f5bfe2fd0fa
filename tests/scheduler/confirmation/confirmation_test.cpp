#include "scheduler/confirmation/confirmation.hpp"

#include <gtest/gtest.h>

#include "common/base/random.hpp"

namespace qrace {
namespace {

TEST(Confirmation, SpendsHalfTheRiskOnTheRankAndHalfOnTheBounds) {
  const auto plan = plan_confirmation({}, 0, 400);
  EXPECT_EQ(plan.rank, 29);
  EXPECT_NEAR(plan.risk * plan.rank, 0.025, 1e-12);
}

TEST(Confirmation, UsualTrainingsFollowTheRaceItsQuantileAndItsFailures) {
  EXPECT_EQ(usual_trainings({}, 50, 0), 100);
  EXPECT_EQ(usual_trainings({}, 16'000, 0), 400);
  EXPECT_EQ(usual_trainings({}, 16'000, 0.01), 400);
  EXPECT_EQ(usual_trainings({}, 16'000, 0.07), 1600);
  EXPECT_EQ(usual_trainings({.quantile = 0.99}, 50, 0), 1000);
}

TEST(Confirmation, BoundIsAboveTheQuantileAsOftenAsPromised) {
  constexpr int kDraws = 2000;
  Random random(3);
  Confirmation confirmation{plan_confirmation({}, 0, 100)};
  int wrong = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    for (std::uint32_t number = 0; number < 100; ++number) confirmation.runs[number] = {0, random.uniform()};
    wrong += judge_confirmation({}, confirmation).bound < 0.9;
  }
  // Fewer than 5 of 100 are above the quantile with a chance of 2.4%.
  EXPECT_NEAR(wrong, 0.024 * kDraws, 20);
}

TEST(Confirmation, AsManyFailuresAsTheRankLeaveNoBound) {
  Confirmation confirmation{plan_confirmation({}, 0, 100)};
  for (std::uint32_t number = 0; number < 100; ++number) confirmation.runs[number] = {2, 1};
  for (std::uint32_t number = 0; number < 4; ++number) confirmation.runs[number] = {};
  EXPECT_EQ(judge_confirmation({}, confirmation).bound, 2);
  confirmation.runs[4] = {};
  EXPECT_EQ(judge_confirmation({}, confirmation).bound, kInfinity);
}

}  // namespace
}  // namespace qrace
