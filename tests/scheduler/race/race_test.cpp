#include "scheduler/race/race.hpp"

#include <gtest/gtest.h>

#include <set>

#include "scheduler/race/audit.hpp"
#include "tests/scheduler/race/tables.hpp"

namespace qrace::tables {
namespace {

struct Trial {
  Table table;
  study::RaceConfig config;
  std::optional<std::uint64_t> max_runs;
};

/// Any rule, criterion and option, on a small table.
Trial random_trial(Seed seed) {
  Random random(seed);
  Trial trial{mixed(seed, 1 + random.below(12))};
  trial.config.rule =
      random.below(2) == 0 ? study::Rule::certified : static_cast<study::Rule>(random.below(study::kRuleNames.size()));
  study::Guarantee& terms = trial.config.guarantee;
  terms.quantile = random.below(2) == 0 ? 0.8 : 0.3;
  terms.rival_quantile = terms.quantile + 0.15;
  terms.tolerance = random.below(2) * 0.05;
  terms.tight_bound = random.below(3) > 0;
  if (random.below(4) == 0) terms.target_loss = 2 * random.uniform();
  if (random.below(3) == 0) trial.max_runs = 1 + random.below(400);
  if (random.below(5) == 0) {
    terms.criterion = study::Criterion::mean;
    terms.loss_cap = 3;
    terms.absolute_tolerance = 0.5;
    for (auto& losses : trial.table.losses) {
      for (double& loss : losses) loss = std::abs(loss);
    }
  }
  return trial;
}

/// Drives a race as a bad day on a cluster would: runs arrive in any order, or are lost and handed out again.
class Cluster {
 public:
  Cluster(const Trial& trial, Seed seed)
      : trial_(trial), random_(seed), slots_(1 + random_.below(100)), race_(trial.config, size(), trial.max_runs) {}

  void step() {
    while (running_.size() < slots_) {
      auto run = race_.next_request();
      if (!run) run = race_.next_look_ahead();
      if (!run) break;
      ASSERT_TRUE(taken_.insert(*run).second) << "handed out twice";
      ASSERT_TRUE(race_.may_count(*run));
      running_.push_back(*run);
    }
    ASSERT_FALSE(running_.empty()) << "the race is stuck";
    std::swap(running_[random_.below(running_.size())], running_.back());
    const RunId run = running_.back();
    running_.pop_back();
    if (!race_.may_count(run)) {
      cancelled_.push_back(run);
    } else if (random_.below(10) == 0) {
      race_.release(run);
      taken_.erase(run);
    } else {
      ASSERT_TRUE(race_.record(run, drawn_loss(trial_.table, 1, run)));
      recorded_.push_back(run);
    }
  }

  void finish() {
    while (!race_.finished() && !testing::Test::HasFatalFailure()) step();
  }

  std::uint32_t size() const { return trial_.table.losses.size(); }
  const Race& race() const { return race_; }
  const std::vector<RunId>& recorded() const { return recorded_; }
  const std::vector<RunId>& cancelled() const { return cancelled_; }

 private:
  const Trial& trial_;
  Random random_;
  std::size_t slots_;
  Race race_;
  std::vector<RunId> running_, recorded_, cancelled_;
  std::set<RunId> taken_;
};

TEST(Race, EndsTheSameInAnyOrderOfArrival) {
  for (Seed seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const Trial trial = random_trial(seed);
    const Standing expected = run_in_order(trial.table, trial.config, 1, trial.max_runs);
    ASSERT_NE(expected.summary.status, Status::running);
    ASSERT_TRUE(trial.max_runs || expected.summary.status != Status::budget);
    Cluster cluster(trial, seed);
    ASSERT_NO_FATAL_FAILURE(cluster.finish());
    ASSERT_EQ(flattened(cluster.race().standing()), flattened(expected));
    for (const RunId run : cluster.cancelled()) ASSERT_GE(run.instance, expected.candidates[run.candidate].runs);
  }
}

TEST(Race, ResumesWithALargerBudgetAsIfUndisturbed) {
  for (Seed seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial = random_trial(seed);
    trial.max_runs = 1 + seed * 2;
    Cluster first(trial, seed);
    ASSERT_NO_FATAL_FAILURE(first.finish());

    auto known = first.recorded();
    Random(seed).sample_to_front(std::span(known), known.size());
    Race resumed(trial.config, first.size(), {});
    for (const RunId run : known) resumed.record(run, drawn_loss(trial.table, 1, run));
    while (const auto run = resumed.next_request()) ASSERT_TRUE(resumed.record(*run, drawn_loss(trial.table, 1, *run)));

    const Standing before = first.race().standing();
    const Standing after = resumed.standing();
    ASSERT_EQ(flattened(after), flattened(run_in_order(trial.table, trial.config)));
    ASSERT_EQ(before.summary.runs, std::min(*trial.max_runs, after.summary.runs));
    for (std::uint32_t j = 0; j < first.size(); ++j) ASSERT_LE(before.candidates[j].runs, after.candidates[j].runs);
  }
}

TEST(Race, PassesTheAuditAtAnyMoment) {
  for (Seed seed = 0; seed < 150; ++seed) {
    const Trial trial = random_trial(seed);
    if (!study::certifies(trial.config)) continue;
    Cluster cluster(trial, seed);
    for (int step = 0; !cluster.race().finished(); ++step) {
      ASSERT_NO_FATAL_FAILURE(cluster.step());
      if (step % 97 != 0 && !cluster.race().finished()) continue;
      const Standing now = cluster.race().standing();
      ASSERT_EQ(
          audit(trial.config.guarantee, new_lineup(trial.config, cluster.size()), counted_in(now, trial.table), now)
              .findings,
          std::vector<std::string>())
          << "seed " << seed;
    }
  }
}

TEST(Race, CountsInInstanceOrderAndEliminatesOnArrival) {
  Race race({.guarantee = {.target_loss = 1}}, 500, {});
  race.record({7, 1}, std::nan(""));
  EXPECT_EQ(race.summary().runs, 0U);
  race.record({7, 0}, -kInfinity);
  EXPECT_EQ(race.summary().runs, 2U);
  EXPECT_EQ(race.summary().rounds, 0U);
  EXPECT_EQ(race.summary().survivors, 499U);
  EXPECT_EQ(race.standing().candidates[7].floor, kInfinity);
  EXPECT_FALSE(race.may_count({7, 2}));
  EXPECT_FALSE(race.record({7, 0}, 0.5));
}

TEST(Race, LooksAheadOnlySoFar) {
  Race race({}, 48, {});
  std::size_t handed_out = 0;
  while (race.next_request() || race.next_look_ahead()) ASSERT_LT(++handed_out, 48U * 40);
}

TEST(Race, NeedsABudgetWhenTiesMayNeverEnd) {
  const study::RaceConfig config{.guarantee = {.quantile = 0.5, .rival_quantile = 0.5, .tolerance = 0}};
  EXPECT_THROW(Race(config, 2, {}), InputError);
  const auto coin = failing(1, 100);
  EXPECT_EQ(run_in_order(one_among(2, coin, coin), config, 1, 3000).summary.status, Status::budget);
  EXPECT_EQ(run_in_order(one_among(2, {1}, {2}), config, 1, 3000).summary.status, Status::certified);
}

TEST(Race, RefusesANegativeLossUnderTheMeanAndAnUnknownRun) {
  Race race({.guarantee = {.criterion = study::Criterion::mean, .loss_cap = 1}}, 2, {});
  EXPECT_THROW(race.record({0, 0}, -0.1), InputError);
  EXPECT_THROW(race.record({2, 0}, 0.1), Error);
  EXPECT_TRUE(race.record({0, 0}, 0.1));
}

}  // namespace
}  // namespace qrace::tables
