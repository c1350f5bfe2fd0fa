#include <gmock/gmock.h>

#include <map>
#include <set>

#include "tests/worker/network/events.hpp"
#include "worker/network/family.hpp"

namespace qrace {
namespace {

using testing::ElementsAre;

/// A device's memory, in members.
struct Ration {
  std::size_t estimate = 100;  ///< What the engine says that it has room for.
  std::size_t truth = 100;
  int spared = 0;                  ///< So many enlistings succeed whatever their size.
  std::vector<std::size_t> sizes;  ///< Of all that were tried.
};

class RationedEngine final : public Engine {
 public:
  RationedEngine(const Dataset& data, Ration& ration)
      : Engine(data), real_(make_engine(Device::cpu, data)), ration_(ration) {}

  std::size_t room(const Architecture& /*architecture*/, std::size_t /*batch_size*/) const override {
    return ration_.estimate;
  }

  std::unique_ptr<Cohort> enlist(std::span<const Network> networks) override {
    ration_.sizes.push_back(networks.size());
    if (ration_.spared-- <= 0 && networks.size() > ration_.truth) throw std::bad_alloc();
    return real_->enlist(networks);
  }

 private:
  std::unique_ptr<Engine> real_;
  Ration& ration_;
};

/// Checks that no job finishes twice, and that only the clocks of jobs in training run.
struct Bookkeeper final : Supervisor {
  void begin(std::size_t job) override { EXPECT_TRUE(running.insert(job).second); }
  void postpone(std::size_t job) override { running.erase(job); }
  bool wanted(std::size_t /*job*/) override { return true; }
  void finish(std::size_t job, Outcome outcome) override {
    EXPECT_EQ(running.erase(job), 1);
    EXPECT_TRUE(losses.emplace(job, outcome.loss).second);
  }

  std::set<std::size_t> running;
  std::map<std::size_t, double> losses;
};

/// Trains seven instances, of which the first ends an epoch before the others.
std::map<std::size_t, double> train_seven(Ration& ration) {
  const Events events;
  std::vector<Job> jobs(7);
  for (Seed seed = 0; seed < jobs.size(); ++seed) {
    jobs[seed] = {.seed = seed, .parameters = Json{{"layers", "dense4"}, {"epochs", seed == 0 ? 1 : 2}}.dump()};
  }
  Bookkeeper bookkeeper;
  network_family.make_trainer({.make_engine = [&] { return std::make_unique<RationedEngine>(events.data, ration); }})
      ->train(jobs, bookkeeper);
  EXPECT_EQ(bookkeeper.losses.size(), jobs.size());
  return bookkeeper.losses;
}

std::map<std::size_t, double> undisturbed() {
  Ration plenty;
  return train_seven(plenty);
}

// A part is enlisted once to train, and again to score the members that have ended.
TEST(CohortTrainer, TakesAsManyAsThereIsRoomFor) {
  Ration ration{.estimate = 4};
  EXPECT_EQ(train_seven(ration), undisturbed());
  EXPECT_THAT(ration.sizes, ElementsAre(4, 1, 3, 3, 3));
}

TEST(CohortTrainer, ShrinksWhenMemoryRunsOutAndRepeatsTheSeeds) {
  Ration ration{.truth = 3};
  EXPECT_EQ(train_seven(ration), undisturbed());
  EXPECT_THAT(ration.sizes, ElementsAre(7, 3, 1, 2, 3, 3, 1, 1));
}

TEST(CohortTrainer, RepeatsOnlyTheUnfinishedWhenMemoryRunsOutLate) {
  Ration ration{.truth = 3, .spared = 1};
  EXPECT_EQ(train_seven(ration), undisturbed());
  EXPECT_THAT(ration.sizes, ElementsAre(7, 1, 6, 3, 3, 3, 3));
}

TEST(CohortTrainer, BlamesTheMachineWhenNotEvenOneFits) {
  Ration ration{.truth = 0};
  EXPECT_THROW(train_seven(ration), MachineError);
}

}  // namespace
}  // namespace qrace
