#include "worker/runtime/trainer_pool.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace qrace {
namespace {

/// Does what each job's parameters say.
class Puppet final : public protocol::Trainer {
 public:
  void train(std::span<const protocol::Job> jobs, protocol::Supervisor& supervisor) override {
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      const auto& order = jobs[job].parameters;
      if (order == "run out of memory") throw std::bad_alloc();
      supervisor.begin(job);
      if (order == "wait for memory") {
        supervisor.postpone(job);
        std::this_thread::sleep_for(Seconds(0.5));
        supervisor.begin(job);
      }
      if (order == "stick") std::this_thread::sleep_for(Seconds(1));
      if (order == "refuse") throw InputError("no such program");
      while (order == "hang" && supervisor.wanted(job)) std::this_thread::sleep_for(Seconds(0.001));
      if (supervisor.wanted(job)) supervisor.finish(job, {.loss = order == "diverge" ? std::nan("") : 1});
    }
  }
};

std::unique_ptr<runtime::TrainerPool> start(const std::vector<std::string>& orders, double run_timeout = kInfinity,
                                            double patience = kInfinity) {
  std::vector<std::unique_ptr<protocol::Trainer>> trainers;
  trainers.push_back(std::make_unique<Puppet>());
  auto pool = std::make_unique<runtime::TrainerPool>(std::move(trainers), run_timeout, patience);
  std::vector<std::vector<protocol::Job>> pairs((orders.size() + 1) / 2);
  for (std::uint32_t i = 0; i < orders.size(); ++i) pairs[i / 2].push_back({{i, 0}, 0, orders[i]});
  pool->add(pairs);
  return pool;
}

protocol::Report wait_for(runtime::TrainerPool& pool, std::size_t count) {
  protocol::Report all;
  while (all.results.size() + all.lost.size() < count) {
    const auto news = pool.collect(Seconds(0.01));
    all.results.insert(all.results.end(), news.report.results.begin(), news.report.results.end());
    all.lost.insert(all.lost.end(), news.report.lost.begin(), news.report.lost.end());
  }
  return all;
}

}  // namespace

TEST(TrainerPool, ScoresNotANumberAsDiverged) {
  const auto outcome = wait_for(*start({"diverge"}), 1).results.at(0).outcome;
  EXPECT_EQ(outcome.loss, kInfinity);
  EXPECT_EQ(outcome.ending, protocol::Ending::diverged);
}

TEST(TrainerPool, LosesOnlyTheUnfinishedRunsWhenMemoryRunsOut) {
  const auto report = wait_for(*start({"train", "run out of memory", "train"}), 3);
  EXPECT_EQ(report.results.size(), 2);
  EXPECT_EQ(report.lost.at(0).run.candidate, 1);
}

TEST(TrainerPool, SaysNothingOfCancelledRuns) {
  const auto pool = start({"hang", "train", "hang", "train"});
  pool->cancel({{2, 0}, {0, 0}});
  const auto report = wait_for(*pool, 2);
  EXPECT_EQ(report.results.at(0).run.candidate, 1);
  EXPECT_EQ(report.results.at(1).run.candidate, 3);
}

TEST(TrainerPool, TimesARunOut) {
  EXPECT_EQ(wait_for(*start({"hang"}, 0.02), 1).results.at(0).outcome.ending, protocol::Ending::timed_out);
}

TEST(TrainerPool, ChargesNoRunForTheTimeThatItWaited) {
  EXPECT_EQ(wait_for(*start({"hang", "train"}, 0.3), 2).results.at(1).outcome.ending, protocol::Ending::trained);
}

TEST(TrainerPool, ChargesNoRunWhileItIsPostponed) {
  EXPECT_EQ(wait_for(*start({"wait for memory"}, 0.3), 1).results.at(0).outcome.ending, protocol::Ending::trained);
}

TEST(TrainerPool, GivesBackTheQueueOfAStuckTrainer) {
  const auto pool = start({"stick"}, 0.02, 0.02);
  EXPECT_EQ(wait_for(*pool, 1).results.at(0).outcome.ending, protocol::Ending::timed_out);
  pool->add({{protocol::Job{{1, 0}, 0, "train"}}});
  EXPECT_EQ(wait_for(*pool, 1).lost.at(0).reason, "its trainers are stuck");
}

TEST(TrainerPool, PassesBadInputOn) {
  const auto error = start({"refuse"})->collect(Seconds(60)).error.value();
  EXPECT_EQ(error.status, exit_bad_input);
  EXPECT_EQ(error.message, "no such program");
}

}  // namespace qrace
