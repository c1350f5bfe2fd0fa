#include "scheduler/coordinator/dispatcher.hpp"

#include <gtest/gtest.h>

#include "scheduler/coordinator/workload.hpp"
#include "tests/scheduler/race/tables.hpp"

namespace qrace {
namespace {

/// Candidate i has key i modulo `keys`, or none if that is 0.
study::Study study_of(std::size_t candidates, std::size_t keys) {
  study::Study study;
  for (std::size_t i = 0; i < candidates; ++i) {
    study.candidates.push_back(
        {.parameters = std::to_string(i), .cohort_key = keys ? fmt::format("key {}", i % keys) : ""});
  }
  return study;
}

std::vector<std::uint32_t> candidates_in(const std::vector<protocol::Job>& cohort) {
  std::vector<std::uint32_t> candidates(cohort.size());
  std::ranges::transform(cohort, candidates.begin(), [](const protocol::Job& job) { return job.run.candidate; });
  return candidates;
}

TEST(Backlog, GroupsLikeRunsBehindTheMostUrgentOfThem) {
  const study::Study study = study_of(6, 2);
  Backlog backlog(study);
  backlog.add(std::vector<RunId>{{3, 0}, {0, 0}, {1, 0}, {2, 0}, {5, 0}, {4, 0}});
  EXPECT_EQ(candidates_in(backlog.take(2)), (std::vector{3U, 1U}));
  EXPECT_EQ(candidates_in(backlog.take(2)), std::vector{5U});
  EXPECT_EQ(candidates_in(backlog.take(9, [](RunId run) { return run.candidate == 2; })), (std::vector{0U, 4U}));
  EXPECT_TRUE(backlog.take(9).empty());
}

TEST(Backlog, KeepsCandidatesWithoutAKeyApart) {
  const study::Study study = study_of(2, 0);
  Backlog backlog(study);
  backlog.add(std::vector<RunId>{{0, 0}, {1, 0}, {0, 1}});
  EXPECT_EQ(candidates_in(backlog.take(9)), (std::vector{0U, 0U}));
}

TEST(Workload, HoldsATrainerUntilACohortsLastRunEnds) {
  Workload workload;
  workload.add(std::vector<protocol::Job>{{{0, 0}}, {{0, 1}}});
  workload.add(std::vector<protocol::Job>{{{1, 0}}});
  EXPECT_TRUE(workload.remove({0, 0}));
  EXPECT_FALSE(workload.remove({0, 0}));
  EXPECT_EQ(workload.count_cohorts(), 2);
  workload.remove({0, 1});
  EXPECT_EQ(workload.count_cohorts(), 1);
}

TEST(Dispatcher, FillsCohortsFromAllOverAWideRound) {
  const study::Study study = study_of(6400, 100);
  Race race({}, 6400, {});
  Dispatcher dispatcher(study, race, 512);
  // Each key has 64 candidates, with one run or two in this round.
  for (int key = 0; key < 100; ++key) {
    EXPECT_EQ(dispatcher.needed(64).size(), 64);
    EXPECT_FALSE(dispatcher.needed(64).empty());
  }
  EXPECT_TRUE(dispatcher.needed(64).empty());
}

TEST(Dispatcher, ChangesNoOutcomeAndTrainsNothingTwice) {
  for (Seed seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const std::size_t keys = 1 + random.below(6);
    const std::size_t most = 1 + random.below(40);
    const std::size_t trainers = 1 + random.below(8);
    const Table table = tables::mixed(seed, 30);
    const study::Study study = study_of(30, keys);
    const study::RaceConfig config{.rule = seed % 4 ? study::Rule::certified : study::Rule::halving};
    const auto max_runs = seed % 3 ? std::nullopt : std::optional<std::uint64_t>(300);
    Race race(config, 30, max_runs);
    Dispatcher dispatcher(study, race, most * trainers);
    std::vector<std::vector<protocol::Job>> training;
    while (!race.finished()) {
      while (training.size() < trainers) {
        auto cohort = dispatcher.needed(most);
        if (cohort.empty()) cohort = dispatcher.look_ahead(most);
        if (cohort.empty()) break;
        ASSERT_LE(cohort.size(), most);
        for (const protocol::Job& job : cohort) ASSERT_EQ(job.run.candidate % keys, cohort[0].run.candidate % keys);
        training.push_back(std::move(cohort));
      }
      ASSERT_FALSE(training.empty()) << "the race waits for a run that nobody has; seed " << seed;
      std::swap(training[random.below(training.size())], training.back());
      const bool lost = random.below(10) == 0;
      for (const protocol::Job& job : training.back()) {
        if (lost) {
          race.release(job.run);
        } else {
          ASSERT_TRUE(race.record(job.run, drawn_loss(table, 1, job.run)));
        }
      }
      training.pop_back();
    }
    EXPECT_EQ(tables::flattened(race.standing()), tables::flattened(tables::run_in_order(table, config, 1, max_runs)));
  }
}

}  // namespace
}  // namespace qrace
