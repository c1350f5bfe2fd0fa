#include "common/contest.hpp"

#include <gmock/gmock.h>

namespace qrace {
namespace {

Contest read(const Json& guarantee, const Json& race = {}) {
  Settings guarantee_table(guarantee, "[guarantee]");
  Settings race_table(race, "[race]");
  const Contest contest = read_contest(guarantee_table, race_table);
  guarantee_table.reject_unknown();
  race_table.reject_unknown();

  // Logs store the resolved tables, and read them again.
  Settings guarantee_again(guarantee_table.resolved(), "[guarantee]");
  Settings race_again(race_table.resolved(), "[race]");
  read_contest(guarantee_again, race_again);
  EXPECT_EQ(guarantee_again.resolved(), guarantee_table.resolved());
  EXPECT_EQ(race_again.resolved(), race_table.resolved());
  return contest;
}

std::string refused_key(const Json& guarantee, const Json& race = {}) {
  try {
    read(guarantee, race);
  } catch (const SettingError& error) {
    return error.key();
  }
  return "nothing";
}

TEST(Contest, DerivesTheRivalQuantileWithoutRoundingError) {
  EXPECT_EQ(read({}).guarantee.rival_quantile, 0.95);
  EXPECT_EQ(read({{"quantile", 0.99}}).guarantee.rival_quantile, 0.995);
  EXPECT_EQ(read({{"criterion", "median"}}).guarantee.quantile, 0.5);
  EXPECT_EQ(read({{"criterion", "median"}}).guarantee.rival_quantile, 0.55);
}

TEST(Contest, HalvesByTheMeanUnlessTold) {
  const Json halving{{"rule", "halving"}};
  EXPECT_EQ(read({}, halving).guarantee.criterion, Criterion::mean);
  EXPECT_EQ(read({{"criterion", "max"}}, halving).guarantee.criterion, Criterion::max);
  EXPECT_EQ(read({{"quantile", 0.8}}, halving).guarantee.criterion, Criterion::quantile);
  EXPECT_FALSE(certifies(read({}, halving)));
}

TEST(Contest, RefusesWhatNoRaceCanCertify) {
  for (const char* criterion : {"min", "max", "mean"}) {
    EXPECT_EQ(refused_key({{"criterion", criterion}}), "criterion");
    EXPECT_EQ(refused_key({{"criterion", criterion}}, {{"rule", "exhaustive"}}), "nothing");
  }
  EXPECT_EQ(refused_key({{"criterion", "mean"}, {"loss_cap", 2}}), "nothing");
  EXPECT_EQ(refused_key({{"criterion", "mean"}, {"loss_cap", 2}, {"tolerance", 0}}), "tolerance");
  EXPECT_EQ(refused_key({{"rival_quantile", 0.8}}), "rival_quantile");
  EXPECT_EQ(refused_key({{"confidence", 95}}), "confidence");
  EXPECT_EQ(refused_key({{"rival_quantile", 0.9001}}), "rival_quantile");
}

TEST(Contest, RefusesKeysThatWouldHaveNoEffect) {
  EXPECT_EQ(refused_key({{"loss_cap", 2}}), "loss_cap");
  EXPECT_EQ(refused_key({{"criterion", "median"}, {"quantile", 0.9}}), "quantile");
  EXPECT_EQ(refused_key({}, {{"instances", 9}}), "instances");
  EXPECT_EQ(refused_key({{"target_loss", 1}}, {{"rule", "halving"}}), "target_loss");
}

TEST(Contest, ToleratesAHigherLossOnBothSidesOfZero) {
  const Guarantee terms{.tolerance = 0.25, .absolute_tolerance = 1};
  for (const auto& [loss, most] : {std::pair(8.0, 10.0), {-8, -6}, {0.5, 1.5}, {-0.5, 0.5}, {kInfinity, kInfinity}}) {
    EXPECT_EQ(tolerated(terms, loss), most);
    EXPECT_EQ(tolerating(terms, most), loss);
  }
  EXPECT_EQ(tolerated(terms, -kInfinity), -kInfinity);
}

}  // namespace
}  // namespace qrace
