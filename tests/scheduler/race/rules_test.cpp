#include <gtest/gtest.h>

#include "scheduler/race/forecast.hpp"
#include "scheduler/race/verdict.hpp"
#include "tests/scheduler/race/tables.hpp"

namespace qrace::tables {
namespace {

int wrong_races(const Table& table, const Contest& contest, int races) {
  const Truth truth = truth_of(table, contest.guarantee);
  int wrong = 0;
  for (int race = 0; race < races; ++race) {
    wrong += is_wrong(replay(table, contest, {}, race).summary, contest.guarantee, truth);
  }
  return wrong;
}

/// A rule that is wrong 5% of the time passes this limit once in a thousand seeds.
constexpr int kRaces = 400;
constexpr int kMostWrong = 35;

TEST(Certificate, IsRarelyWrongWhereItIsMostLikelyToBe) {
  EXPECT_LE(wrong_races(needle(), {}, kRaces), kMostWrong);
  EXPECT_LE(wrong_races(needle(), {.guarantee = {.target_loss = 1.2}, .rule = Rule::lockstep}, kRaces), kMostWrong);
  EXPECT_LE(wrong_races(cliff(), {}, kRaces), kMostWrong);
}

TEST(Certificate, IsRarelyWrongOnTiesNegativeLossesHeavyTailsAndFailures) {
  int wrong = 0;
  for (Seed seed = 0; seed < kRaces; ++seed) wrong += wrong_races(mixed(seed, 8), {.guarantee = {.tolerance = 0}}, 1);
  EXPECT_LE(wrong, kMostWrong);
}

TEST(Certificate, IsSeenToBeWrongWhenEitherBoundIsLoosened) {
  const auto wrong_by_the_defaults = [](const Table& table, const Guarantee& loosened) {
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
  for (const Rule rule : {Rule::certified, Rule::lockstep}) {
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
  const auto runs = [&](const Guarantee& terms) { return run_in_order(table, {terms}).summary.runs; };
  const auto strict = runs({.tolerance = 0});
  EXPECT_LT(runs({.tolerance = 0.9}), strict);
  EXPECT_LT(runs({.tolerance = 0, .absolute_tolerance = 0.2}), strict);
  EXPECT_LT(runs({.tolerance = 0, .tight_bound = false}), strict);
}

TEST(Certificate, OnTheMeanPrefersRareFailuresThatTheCapForgives) {
  const Table table = one_among(4, failing(1, 30, kInfinity), {1.8});
  const Guarantee terms{.criterion = Criterion::mean, .tolerance = 0.1, .loss_cap = 2};
  const auto summary = run_in_order(table, {terms}).summary;
  EXPECT_EQ(summary.status, Status::certified);
  EXPECT_EQ(summary.winner, 0U);
  EXPECT_FALSE(is_wrong(summary, terms, truth_of(table, terms)));
  EXPECT_NE(run_in_order(table, {}).summary.winner, 0U);
}

TEST(Lockstep, GivesEverySurvivorOneRunARound) {
  const auto standing = run_in_order(mixed(3, 20), {.rule = Rule::lockstep});
  EXPECT_EQ(standing.summary.status, Status::certified);
  for (const auto& candidate : standing.candidates) EXPECT_EQ(candidate.runs, candidate.last_round);
}

TEST(Certified, SpendsLittleOnTheHopeless) {
  const Table table = one_among(5000, {1}, {2, 3});
  EXPECT_LT(run_in_order(table, {}).summary.runs, 1.1 * forecast({}, 5000).least);
}

TEST(Halving, TakesThePapersRunsAndFallsForATrap) {
  const Table table = one_among(6912, {1}, failing(0.6, 40, 1.5));
  const auto summary = run_in_order(table, {{.criterion = Criterion::mean}, Rule::halving}).summary;
  EXPECT_EQ(summary.status, Status::uncertified);
  EXPECT_EQ(summary.runs, 41'467U);
  EXPECT_EQ(summary.loss_bound, kInfinity);
  EXPECT_NE(summary.winner, 0U);
  EXPECT_EQ(forecast({.rule = Rule::halving}, 6912).likely, 41'467U);
}

TEST(Exhaustive, PicksByEachCriterion) {
  const Table table{.losses = {{0, 9, 9, 9}, {1, 1, 1, 20}, {2, 2, 2, 5}, {4}}};
  for (const auto& [criterion, winner] :
       {std::pair(Criterion::min, 0U), {Criterion::median, 1}, {Criterion::mean, 2}, {Criterion::max, 3}}) {
    const Contest contest{{.criterion = criterion, .quantile = 0.5}, Rule::exhaustive};
    const auto summary = run_in_order(table, contest).summary;
    EXPECT_EQ(summary.status, Status::uncertified);
    EXPECT_EQ(summary.runs, 200U);
    EXPECT_EQ(summary.winner, winner);
  }
}

TEST(Forecast, BracketsRealRacesAndStaysAboveTheLowerBound) {
  for (const Rule rule : {Rule::certified, Rule::lockstep}) {
    const Contest contest{.rule = rule};
    const Forecast runs = forecast(contest, 20);
    EXPECT_LT(lower_bounds(contest, 20)->easiest, runs.least);
    EXPECT_LT(lower_bounds(contest, 20)->hardest, runs.most);
    EXPECT_LE(runs.least, runs.likely);
    for (Seed seed = 0; seed < 20; ++seed) {
      const Standing standing = run_in_order(mixed(seed, 20), contest);
      EXPECT_GE(standing.summary.runs, runs.least);
      for (const auto& candidate : standing.candidates) EXPECT_LE(candidate.runs, runs.most_each);
    }
  }
  EXPECT_EQ(run_in_order(one_among(20, {1}, {kInfinity}), {.rule = Rule::lockstep}).summary.runs,
            forecast({.rule = Rule::lockstep}, 20).least);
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
