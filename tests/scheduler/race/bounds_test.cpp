#include <gtest/gtest.h>

#include <algorithm>

#include "scheduler/race/audit.hpp"
#include "scheduler/race/bounds/order_bounds.hpp"
#include "scheduler/race/bounds/ranks.hpp"
#include "tests/scheduler/race/tables.hpp"

namespace qrace::tables {
namespace {

/// The probability that the count of hits ever reaches `limit(t)`, by the whole triangle and with nothing left out.
template <class Limit>
double crossing(long double rate, std::size_t steps, Limit limit) {
  std::vector<long double> mass{1};
  long double crossed = 0;
  for (std::size_t t = 1; t <= steps; ++t) {
    mass.push_back(0);
    for (std::size_t hits = mass.size() - 1; hits > 0; --hits) mass[hits] += rate * (mass[hits - 1] - mass[hits]);
    mass[0] *= 1 - rate;
    for (; mass.size() > limit(t); mass.pop_back()) crossed += mass.back();
  }
  return crossed;
}

/// The tables of a race that spends all of δ, and tosses no coin.
Ranks ranks_for(const study::Guarantee& terms, std::uint32_t candidates) {
  return {terms, study::levels_of(terms, std::array{study::group_without_reserve(terms, candidates)})[0]};
}

TEST(Ranks, RiskNoMoreThanDeltaAndMostOfIt) {
  for (const study::Guarantee& terms : {study::Guarantee{},
                                        {.quantile = 0.5, .rival_quantile = 0.6, .confidence = 0.999},
                                        {.quantile = 0.05, .rival_quantile = 0.2, .confidence = 0.5},
                                        {.quantile = 0.97, .rival_quantile = 0.995}}) {
    for (const std::uint32_t candidates : {1, 48, 100'000}) {
      Ranks ranks = ranks_for(terms, candidates);
      const auto cap = ranks.reach(study::kMostInstances);
      const auto& [ceiling, floor] = ranks.tables();
      const double too_low = crossing(terms.quantile, cap, [&](std::size_t t) { return t + 1 - ceiling[t]; });
      const double too_high =
          crossing(1 - terms.rival_quantile, cap, [&](std::size_t t) { return floor[t] > 0 ? floor[t] : t + 1; });
      const double delta = 1 - terms.confidence;
      EXPECT_LE(candidates * too_low + too_high, delta);
      EXPECT_GE(candidates * too_low + too_high, 0.7 * delta);
      const TableErrors audited = table_errors(terms, ranks.tables());
      EXPECT_NEAR(audited.ceiling / too_low, 1, 1e-9);
      EXPECT_NEAR(audited.floor / too_high, 1, 1e-9);
    }
  }
}

TEST(Ranks, CrossByTheHorizon) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const double quantile = 0.01 + 0.98 * random.uniform();
    const study::Guarantee terms{.quantile = quantile,
                                 .rival_quantile = std::lerp(quantile, 1, 0.2 + 0.799 * random.uniform()),
                                 .confidence = 1 - 0.5 * std::pow(1e-8, random.uniform())};
    const auto candidates = static_cast<std::uint32_t>(std::pow(1e6, random.uniform()));
    Ranks ranks = ranks_for(terms, candidates);
    const auto cap = ranks.reach(study::kMostInstances);
    ASSERT_LE(cap, ranks.horizon());
    ASSERT_GT(ranks.tables().floor[cap], 0U);
    ASSERT_LE(ranks.tables().floor[cap], ranks.tables().ceiling[cap]);
    const TableErrors errors = table_errors(terms, ranks.tables());
    ASSERT_LE(candidates * errors.ceiling + errors.floor, 1 - terms.confidence);
  }
}

TEST(Ranks, SettleAHopelessCandidateInTwoRunsAtTheDefaults) {
  for (const std::uint32_t candidates : {2, 48, 6912, 100'000}) {
    Ranks ranks = ranks_for({}, candidates);
    ranks.reach(2);
    EXPECT_EQ(ranks.tables().floor, (std::vector<std::uint32_t>{0, 0, 2}));
  }
}

TEST(OrderBounds, AreTheRunningOrderStatisticsForAnyRanks) {
  Random random(2);
  for (int trial = 0; trial < 200; ++trial) {
    RankTables ranks{{0}, {0}};
    OrderBounds bounds;
    Interval expected;
    std::vector<double> losses;
    for (std::uint32_t runs = 1; runs <= 30; ++runs) {
      ranks.ceiling.push_back(random.below(runs / 2 + 1));
      ranks.floor.push_back(random.below(3) == 0 ? 0 : runs - random.below(runs / 2 + 1));
      losses.push_back(random.below(9) == 0 ? kInfinity : std::round(3 * random.normal()));
      const Interval found = bounds.add(losses.back(), runs, ranks);
      std::ranges::sort(losses, std::greater());
      if (ranks.ceiling[runs] > 0) expected.ceiling = std::min(expected.ceiling, losses[ranks.ceiling[runs] - 1]);
      if (ranks.floor[runs] > 0) expected.floor = std::max(expected.floor, losses[ranks.floor[runs] - 1]);
      ASSERT_EQ(found.ceiling, expected.ceiling);
      ASSERT_EQ(found.floor, expected.floor);
    }
  }
}

TEST(MeanBounds, CoverTheCappedMeanAndCloseInOnIt) {
  const study::Guarantee terms{.criterion = study::Criterion::mean, .confidence = 0.8, .loss_cap = 10};
  for (const auto& losses : {failing(0, 100), failing(1, 10, kInfinity), failing(10, 4, 0)}) {
    const Table table{.losses = {losses}};
    const double mean = truth_of(table, terms).best_score;
    int misses = 0;
    for (Seed seed = 0; seed < 200; ++seed) {
      const auto bounds = mean_bounds(terms, std::array{study::group_without_reserve(terms, 1)});
      Interval last;
      for (RunId run; run.instance < 400; ++run.instance) last = bounds->add(run, drawn_loss(table, seed, run));
      misses += last.floor > mean || last.ceiling < mean;
      ASSERT_LT(last.ceiling - last.floor, 2);
    }
    EXPECT_LE(misses, 40);
  }
}

}  // namespace
}  // namespace qrace::tables
