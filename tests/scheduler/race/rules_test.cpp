#include <gtest/gtest.h>

#include "scheduler/race/forecast.hpp"
#include "scheduler/race/verdict.hpp"
#include "tests/scheduler/race/tables.hpp"

namespace qrace::tables {
namespace {

int wrong_races(const Table& table, const study::RaceConfig& config, int races) {
  const Truth truth = truth_of(table, config.guarantee);
  int wrong = 0;
  for (int race = 0; race < races; ++race) {
    wrong += is_wrong(replay(table, config, {}, race).summary, config.guarantee, truth);
  }
  return wrong;
}

TEST(Certificate, IsRarelyWrongWhereItIsMostLikelyToBe) {
  EXPECT_LE(wrong_races(needle(), {}, kRaces), kMostWrong);
  EXPECT_LE(wrong_races(needle(), {.guarantee = {.target_loss = 1.2}, .rule = study::Rule::lockstep}, kRaces),
            kMostWrong);
  EXPECT_LE(wrong_races(cliff(), {}, kRaces), kMostWrong);
}

TEST(Certificate, IsRarelyWrongOnTiesNegativeLossesHeavyTailsAndFailures) {
  int wrong = 0;
  for (Seed seed = 0; seed < kRaces; ++seed) wrong += wrong_races(mixed(seed, 8), {.guarantee = {.tolerance = 0}}, 1);
  EXPECT_LE(wrong, kMostWrong);
}

TEST(Certificate, IsSeenToBeWrongWhenEitherBoundIsLoosened) {
  const auto wrong_by_the_defaults = [](const Table& table, const study::Guarantee& loosened) {
    const Truth truth = truth_of(table, {});
    int wrong = 0;
    for (int race = 0; race < kRaces; ++race) wrong += is_wrong(replay(table, {loosened}, {}, race).summary, {}, truth);
    return wrong;
  };
  EXPECT_GT(wrong_by_the_defaults(needle(), {.rival_quantile = 0.97}), kMostWrong);
  EXPECT_GT(wrong_by_the_defaults(cliff(), {.quantile = 0.86}), kMostWrong);
}

TEST(Certificate, SaysWhenNoneQualifies) {
  const auto broken = failing(1, 100, kInfinity);
  for (const study::Rule rule : {study::Rule::certified, study::Rule::lockstep}) {
    EXPECT_EQ(run_in_order(one_among(5, broken, broken), {.rule = rule}).summary.status, Status::none_qualifies);
    const auto missed = run_in_order(one_among(5, {2}, {3}), {.guarantee = {.target_loss = 1.999}, .rule = rule});
    EXPECT_EQ(missed.summary.status, Status::none_qualifies);
    EXPECT_EQ(missed.summary.runs, 10U);
    const auto met = run_in_order(one_among(5, {2}, {3}), {.guarantee = {.target_loss = 2}, .rule = rule});
    EXPECT_EQ(met.summary.status, Status::certified);
    EXPECT_EQ(met.summary.loss_bound, 2);
  }
}

TEST(Certificate, CostsLessWithAToleranceOrALooseBound) {
  Table table = one_among(3, {}, {5});
  for (int row = 0; row < 1000; ++row) table.losses[0].push_back(-1 + row / 1000.0);
  const auto runs = [&](const study::Guarantee& terms) { return run_in_order(table, {terms}).summary.runs; };
  const auto strict = runs({.tolerance = 0});
  EXPECT_LT(runs({.tolerance = 0.9}), strict);
  EXPECT_LT(runs({.tolerance = 0, .absolute_tolerance = 0.2}), strict);
  EXPECT_LT(runs({.tolerance = 0, .tight_bound = false}), strict);
}

TEST(Certificate, OnTheMeanPrefersRareFailuresThatTheCapForgives) {
  const Table table = one_among(4, failing(1, 30, kInfinity), {1.8});
  const study::Guarantee terms{.criterion = study::Criterion::mean, .tolerance = 0.1, .loss_cap = 2};
  const auto summary = run_in_order(table, {terms}).summary;
  EXPECT_EQ(summary.status, Status::certified);
  EXPECT_EQ(summary.winner, 0U);
  EXPECT_FALSE(is_wrong(summary, terms, truth_of(table, terms)));
  EXPECT_NE(run_in_order(table, {}).summary.winner, 0U);
}

TEST(Lockstep, GivesEverySurvivorOneRunARound) {
  const auto standing = run_in_order(mixed(3, 20), {.rule = study::Rule::lockstep});
  EXPECT_EQ(standing.summary.status, Status::certified);
  for (const auto& candidate : standing.candidates) EXPECT_EQ(candidate.runs, candidate.last_round);
}

TEST(Certified, SpendsLittleOnTheHopeless) {
  const Table table = one_among(5000, {1}, {2, 3});
  const double first_floors = 5000 * (2 - new_lineup({}, 5000).groups[0].coin);
  EXPECT_LT(run_in_order(table, {}).summary.runs, 1.1 * first_floors);
}

TEST(Halving, TakesThePapersRunsAndFallsForATrap) {
  const Table table = one_among(6912, {1}, failing(0.6, 40, 1.5));
  const auto summary = run_in_order(table, {{.criterion = study::Criterion::mean}, study::Rule::halving}).summary;
  EXPECT_EQ(summary.status, Status::uncertified);
  EXPECT_EQ(summary.runs, 41'467U);
  EXPECT_EQ(summary.loss_bound, kInfinity);
  EXPECT_NE(summary.winner, 0U);
  EXPECT_EQ(forecast({.rule = study::Rule::halving}, 6912).likely, 41'467U);
}

TEST(Exhaustive, PicksByEachCriterion) {
  const Table table{.losses = {{0, 9, 9, 9}, {1, 1, 1, 20}, {2, 2, 2, 5}, {4}}};
  for (const auto& [criterion, winner] : {std::pair(study::Criterion::min, 0U),
                                          {study::Criterion::median, 1},
                                          {study::Criterion::mean, 2},
                                          {study::Criterion::max, 3}}) {
    const study::RaceConfig config{{.criterion = criterion, .quantile = 0.5}, study::Rule::exhaustive};
    const auto summary = run_in_order(table, config).summary;
    EXPECT_EQ(summary.status, Status::uncertified);
    EXPECT_EQ(summary.runs, 200U);
    EXPECT_EQ(summary.winner, winner);
  }
}

TEST(Forecast, ExpectsFewerRunsOfQuieterFamilies) {
  const auto likely = [](const std::set<double>& noises) { return forecast({}, 40, noises).likely; };
  EXPECT_LT(likely({0.005}), likely({0.005, 0.05}));
  EXPECT_LT(likely({0.005, 0.05}), likely({0.05}));
}

TEST(Forecast, BracketsRealRacesAndStaysAboveTheLowerBound) {
  for (const study::Rule rule : {study::Rule::certified, study::Rule::lockstep}) {
    const study::RaceConfig config{.rule = rule};
    const Forecast runs = forecast(config, 20);
    EXPECT_LT(lower_bounds(config, 20)->easiest, runs.least);
    EXPECT_LT(lower_bounds(config, 20)->hardest, runs.most);
    EXPECT_LE(runs.least, runs.likely);
    for (Seed seed = 0; seed < 20; ++seed) {
      const Standing standing = run_in_order(mixed(seed, 20), config);
      EXPECT_GE(standing.summary.runs, runs.least);
      for (const auto& candidate : standing.candidates) EXPECT_LE(candidate.runs, runs.most_each);
    }
  }
  EXPECT_EQ(run_in_order(one_among(20, {1}, {kInfinity}), {.rule = study::Rule::lockstep}).summary.runs,
            forecast({.rule = study::Rule::lockstep}, 20).least);
}

TEST(SampleQuantile, IsNotMisledByRounding) {
  std::vector<double> losses;
  for (int loss = 1; loss <= 100; ++loss) losses.push_back(loss);
  EXPECT_EQ(sample_quantile(losses, 0.55), 55);
  EXPECT_EQ(sample_quantile(losses, 0.9 + 0.05), 95);
  EXPECT_EQ(sample_quantile(losses, 0.551), 56);
}

}  // namespace
}  // namespace qrace::tables
