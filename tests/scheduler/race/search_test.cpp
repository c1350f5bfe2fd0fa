#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "scheduler/race/audit.hpp"
#include "scheduler/race/podium.hpp"
#include "tests/scheduler/race/tables.hpp"

namespace qrace::tables {
namespace {

/// Races on `terms`, and judges by `claimed`.
int false_claims(const Table& table, const study::Guarantee& terms, const study::Guarantee& claimed) {
  const Truth truth = truth_of(table, claimed);
  int wrong = 0;
  for (int race = 0; race < kRaces; ++race) wrong += is_wrong(replay(table, {terms}, {}, race), claimed, truth);
  return wrong;
}

/// The first `best` fail exactly 5% of their runs, which is where a floor is most often false. The rest are hopeless.
Table needles(std::size_t best, std::size_t candidates) {
  Table table{.losses = std::vector(candidates, std::vector{kInfinity})};
  std::fill_n(table.losses.begin(), best, failing(1, 10));
  table.losses.back() = {1.5};
  return table;
}

Standing finish(const Table& table, const study::RaceConfig& config, const Lineup& lineup, Seed seed) {
  Race race(config, lineup, {});
  while (const auto run = race.next_request()) race.record(*run, drawn_loss(table, seed, *run));
  return race.standing();
}

/// The lineup that goes on from `before`, with `added` more candidates.
Lineup going_on(Lineup lineup, const study::RaceConfig& config, const Standing& before, std::uint32_t added) {
  if (added > 0) {
    lineup.groups.push_back(study::plan_group(config, lineup.groups.size(), added));
    lineup.groups.back().first = lineup.candidates;
    lineup.candidates += added;
  }
  HeadStart& start = lineup.head_start.emplace(HeadStart{.rounds = before.rounds});
  for (const auto& candidate : before.candidates) start.runs.push_back(candidate.runs);
  start.runs.resize(lineup.candidates);
  start.last_rounds.resize(lineup.candidates);
  return lineup;
}

TEST(Coin, SavesSecondRunsAndStaysWithinItsRisk) {
  const Table table = needles(1, 1500);
  const Lineup lineup = new_lineup({}, 1500, 7);
  ASSERT_GT(lineup.groups[0].coin, 0.3);
  const Standing standing = finish(table, {}, lineup, 1);
  const auto single = std::ranges::count(standing.candidates, 1U, &CandidateStanding::runs);
  EXPECT_NEAR(single / 1500.0, lineup.groups[0].coin, 0.05);
  const Audit audited = audit({}, lineup, counted_in(standing, table), standing);
  EXPECT_THAT(audited.findings, testing::IsEmpty());
  EXPECT_GT(audited.error_probability, 0.05 * lineup.groups[0].coin);
  EXPECT_LE(false_claims(table, {}, {}), kMostWrong);
}

TEST(TopShare, IsRarelyWrongWhereExactlyThatShareIsGood) {
  Table table = needles(20, 400);
  std::fill(table.losses.begin() + 20, table.losses.end(), std::vector{1.5});
  const study::Guarantee terms{.top_share = 0.05};
  EXPECT_LE(false_claims(table, terms, terms), kMostWrong);
  // Half the sample is too few, so the limit above can be failed.
  EXPECT_GT(false_claims(table, {.top_share = 0.1}, terms), kMostWrong);
}

TEST(TopShare, TakesASampleThatHardlyDependsOnTheSpace) {
  const study::RaceConfig config{.guarantee = {.top_share = 0.01}};
  const auto unlisted = study::plan_group(config, 0, kInfinity).size;
  EXPECT_EQ(unlisted, std::ceil(std::log(0.98 * 0.036) / std::log(1 - 0.008)));
  for (const double space : {1e4, 1e6}) EXPECT_NEAR(study::plan_group(config, 0, space).size, unlisted, 15);
  EXPECT_EQ(study::plan_group(config, 0, 150).size, 150U);
}

TEST(Proposals, AreNotDrawnToCandidatesThatOftenFail) {
  // The usual loss falls with x, but from x = 30 on three runs in ten fail. Below that, y = 13 is best.
  Table table;
  for (int x = 0; x < 40; ++x) {
    for (int y = 0; y < 60; ++y) {
      table.names.push_back(fmt::format("x={} y={}", x, y));
      table.losses.push_back(failing(2 - 0.02 * x + 0.003 * std::abs(y - 13), x < 30 ? 0 : 60));
    }
  }
  double sum = 0;
  for (Seed seed = 0; seed < 20; ++seed) {
    sum += replay(table, {.guarantee = {.top_share = 0.05}, .proposals = 48}, {}, seed).summary.loss_bound;
  }
  EXPECT_LT(sum / 20, 1.435);  // The best is 1.42. A surrogate that sees only first runs gives 1.444.
}

TEST(Proposals, FindWhatTheSampleMisses) {
  Table table;
  for (int x = 0; x < 60; ++x) {
    for (int y = 0; y < 60; ++y) {
      table.names.push_back(fmt::format("x={} y={}", x, y));
      table.losses.push_back({1 + std::hypot(x - 41, y - 13)});
    }
  }
  const auto winners_loss = [&](std::uint32_t proposals) {
    double sum = 0;
    for (Seed seed = 0; seed < 5; ++seed) {
      sum += replay(table, {.guarantee = {.top_share = 0.05}, .proposals = proposals}, {}, seed).summary.loss_bound;
    }
    return sum / 5;
  };
  EXPECT_LT(winners_loss(50), 2.01);
  EXPECT_GT(winners_loss(0), 3);
  const study::RaceConfig config{.guarantee = {.top_share = 0.05}, .proposals = 20};
  const auto alone = replay(table, config, {}, 1).summary;
  const auto crowded = replay(table, config, {.slots = 300}, 1).summary;
  EXPECT_EQ(std::pair(alone.winner, alone.runs), std::pair(crowded.winner, crowded.runs));
}

TEST(Extension, IsRarelyWrongWhenAnAdversaryGoesOnUntilItIs) {
  int wrong = 0;
  for (Seed seed = 0; seed < kRaces; ++seed) {
    // Each extension brings a new best that a false floor would drop.
    Table table = one_among(2, failing(1, 10), {1.5});
    Lineup lineup = new_lineup({}, 2);
    Standing standing = finish(table, {}, lineup, seed);
    for (int extension = 1; extension <= 3 && !is_wrong(standing.summary, {}, truth_of(table, {})); ++extension) {
      table.losses.push_back(failing(std::pow(0.5, extension), 10));
      lineup = going_on(lineup, {}, standing, 1);
      const auto runs_before = standing.summary.runs;
      standing = finish(table, {}, lineup, seed);
      ASSERT_GT(standing.summary.runs, runs_before);
    }
    wrong += is_wrong(standing.summary, {}, truth_of(table, {}));
    if (seed < 10) {
      ASSERT_THAT(audit({}, lineup, counted_in(standing, table, seed), standing).findings, testing::IsEmpty());
    }
  }
  EXPECT_LE(wrong, kMostWrong);
}

TEST(Change, KeepsEveryRunAndMeetsTheNewTerms) {
  for (Seed seed = 0; seed < 40; ++seed) {
    const Table table = mixed(seed, 12);
    const study::RaceConfig loose{.guarantee = {.tolerance = 0.3, .tight_bound = seed % 2 == 0}};
    const study::RaceConfig strict{.guarantee = {.tolerance = 0}};
    const Standing before = run_in_order(table, loose, 1, seed % 3 == 0 ? std::optional(50) : std::nullopt);
    const Lineup lineup = going_on(new_lineup(loose, 12), strict, before, 0);
    const Standing after = finish(table, strict, lineup, 1);
    for (std::size_t j = 0; j < 12; ++j) ASSERT_GE(after.candidates[j].runs, before.candidates[j].runs);
    ASSERT_THAT(audit(strict.guarantee, lineup, counted_in(after, table), after).findings, testing::IsEmpty());
  }
}

TEST(LooseBound, IsNeverDearer) {
  for (Seed seed = 0; seed < 60; ++seed) {
    const Table table = mixed(seed, 10);
    EXPECT_LE(run_in_order(table, {{.tight_bound = false}}).summary.runs, run_in_order(table, {}).summary.runs);
  }
}

TEST(Winners, AreInOrderAndRarelyWrong) {
  const Table plain{.losses = {{4}, {2}, {kInfinity}, {1}, {3}}};
  std::vector<std::uint32_t> order;
  for (const Placing& place : replay(plain, {{.winners = 5}}, {}, 1).places) order.push_back(place.candidate);
  EXPECT_THAT(order, testing::ElementsAre(3, 1, 4, 0));

  const Table table{.losses = {failing(1, 10), failing(1.2, 10), failing(1.4, 10), {2}, {2}, {2}}};
  EXPECT_LE(false_claims(table, {.winners = 3}, {.winners = 3}), kMostWrong);
}

TEST(Cheapest, IsTheCheapestWithinTheSlackAndRarelyWrong) {
  const study::Guarantee terms{.cheapest = "size", .slack = 0.1};
  Table table{.names = {"size=9", "size=5", "size=3", "size=1"}, .losses = {{1}, {1.05}, {1.08}, {1.2}}};
  EXPECT_EQ(replay(table, {terms}, {}, 1).cheapest->candidate, 2U);
  table.losses[0] = failing(1, 10);
  table.losses[2] = failing(1.05, 10);
  EXPECT_LE(false_claims(table, terms, terms), kMostWrong);
}

TEST(Questions, EndTheSameOnAnyNumberOfSlots) {
  for (Seed seed = 0; seed < 40; ++seed) {
    Table table = mixed(seed, 9);
    for (int j = 0; j < 9; ++j) table.names.push_back(fmt::format("size={} j={}", j % 4, j));
    const study::RaceConfig config{{.quantile = 0.7,
                                    .rival_quantile = 0.9,
                                    .tight_bound = seed % 3 > 0,
                                    .winners = static_cast<std::uint32_t>(1 + seed % 4),
                                    .cheapest = "size",
                                    .slack = 0.3},
                                   seed % 5 == 0 ? study::Rule::lockstep : study::Rule::certified};
    const Replayed alone = replay(table, config, {}, seed);
    const Replayed crowded = replay(table, config, {.slots = 64}, seed);
    ASSERT_EQ(alone.summary.status, Status::certified) << seed;
    EXPECT_EQ(alone.summary.runs, crowded.summary.runs);
    EXPECT_EQ(alone.cheapest->candidate, crowded.cheapest->candidate);
  }
}

}  // namespace
}  // namespace qrace::tables
