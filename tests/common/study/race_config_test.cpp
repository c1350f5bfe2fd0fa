#include "common/study/race_config.hpp"

#include <gmock/gmock.h>

namespace qrace {
namespace {

study::RaceConfig read(const Json& guarantee, const Json& race = {}) {
  Settings guarantee_table(guarantee, "[guarantee]");
  Settings race_table(race, "[race]");
  const study::RaceConfig config = study::read_race_config(guarantee_table, race_table);
  guarantee_table.reject_unknown();
  race_table.reject_unknown();

  // Logs store the resolved tables, and read them again.
  Settings guarantee_again(guarantee_table.resolved(), "[guarantee]");
  Settings race_again(race_table.resolved(), "[race]");
  study::read_race_config(guarantee_again, race_again);
  EXPECT_EQ(guarantee_again.resolved(), guarantee_table.resolved());
  EXPECT_EQ(race_again.resolved(), race_table.resolved());
  return config;
}

std::string refused_key(const Json& guarantee, const Json& race = {}) {
  try {
    read(guarantee, race);
  } catch (const SettingError& error) {
    return error.key();
  }
  return "nothing";
}

TEST(RaceConfig, DerivesTheRivalQuantileWithoutRoundingError) {
  EXPECT_EQ(read({}).guarantee.rival_quantile, 0.95);
  EXPECT_EQ(read({{"quantile", 0.99}}).guarantee.rival_quantile, 0.995);
  EXPECT_EQ(read({{"criterion", "median"}}).guarantee.quantile, 0.5);
  EXPECT_EQ(read({{"criterion", "median"}}).guarantee.rival_quantile, 0.55);
}

TEST(RaceConfig, HalvesByTheMeanUnlessTold) {
  const Json halving{{"rule", "halving"}};
  EXPECT_EQ(read({}, halving).guarantee.criterion, study::Criterion::mean);
  EXPECT_EQ(read({{"criterion", "max"}}, halving).guarantee.criterion, study::Criterion::max);
  EXPECT_EQ(read({{"quantile", 0.8}}, halving).guarantee.criterion, study::Criterion::quantile);
  EXPECT_FALSE(study::certifies(read({}, halving)));
}

TEST(RaceConfig, RefusesWhatNoRaceCanCertify) {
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

TEST(RaceConfig, RefusesKeysThatWouldHaveNoEffect) {
  EXPECT_EQ(refused_key({{"loss_cap", 2}}), "loss_cap");
  EXPECT_EQ(refused_key({{"criterion", "median"}, {"quantile", 0.9}}), "quantile");
  EXPECT_EQ(refused_key({}, {{"instances", 9}}), "instances");
  EXPECT_EQ(refused_key({{"target_loss", 1}}, {{"rule", "halving"}}), "target_loss");
}

TEST(RaceConfig, ToleratesAHigherLossOnBothSidesOfZero) {
  const study::Guarantee terms{.tolerance = 0.25, .absolute_tolerance = 1};
  for (const auto& [loss, most] : {std::pair(8.0, 10.0), {-8, -6}, {0.5, 1.5}, {-0.5, 0.5}, {kInfinity, kInfinity}}) {
    EXPECT_EQ(study::tolerated(terms, loss), most);
    EXPECT_EQ(study::tolerating(terms, most), loss);
  }
  EXPECT_EQ(study::tolerated(terms, -kInfinity), -kInfinity);
}

TEST(RaceConfig, AScoreIsToleratedByItsDistanceFromTheIdeal) {
  const auto terms = read({{"direction", "maximize"}, {"ideal", 1}, {"target_loss", 0.9}}).guarantee;
  const auto loss = [&](double score) { return study::oriented(terms, score); };
  EXPECT_NEAR(study::tolerated(terms, loss(0.995)), loss(0.99495), 1e-12);
  EXPECT_NEAR(study::tolerating(terms, loss(0.99495)), loss(0.995), 1e-12);
  EXPECT_EQ(terms.target_loss, loss(0.9));
  EXPECT_LT(loss(0.995), loss(0.985));
}

TEST(RaceConfig, TheGreatestScoreIsTheLeastLoss) {
  EXPECT_EQ(read({{"direction", "maximize"}, {"criterion", "max"}}, {{"rule", "halving"}}).guarantee.criterion,
            study::Criterion::min);
  EXPECT_EQ(refused_key({{"direction", "maximize"}, {"criterion", "mean"}, {"loss_cap", 1}}), "criterion");
  EXPECT_EQ(refused_key({{"direction", "up"}}), "direction");
}

}  // namespace
}  // namespace qrace
