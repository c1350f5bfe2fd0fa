#include <gmock/gmock.h>

#include <map>
#include <set>

#include "tests/worker/families/network/events.hpp"
#include "worker/engines/cpu/engine.hpp"
#include "worker/families/network/family.hpp"

namespace qrace {
namespace {

using testing::ElementsAre;

/// A device's memory, in members.
struct Ration {
  std::size_t estimate = 100;  ///< What the engine says that it has room for.
  std::size_t truth = 100;
  int spared = 0;                  ///< So many cohorts succeed whatever their size.
  std::vector<std::size_t> sizes;  ///< Of all that were tried.
};

class RationedEngine final : public host_loop::CohortEngine {
 public:
  RationedEngine(const data::Dataset& data, Ration& ration)
      : host_loop::CohortEngine(data), real_(cpu::make_engine(data)), ration_(ration) {}

  protocol::Device kind() const override { return real_->kind(); }
  bool supports(const nn::Architecture& /*architecture*/) const override { return true; }

  std::size_t room(const nn::Architecture& /*architecture*/, std::size_t /*batch_size*/) const override {
    return ration_.estimate;
  }

  std::unique_ptr<host_loop::Cohort> make_cohort(std::span<const nn::Network> networks) override {
    ration_.sizes.push_back(networks.size());
    if (ration_.spared-- <= 0 && networks.size() > ration_.truth) throw std::bad_alloc();
    return real_->make_cohort(networks);
  }

 private:
  std::unique_ptr<host_loop::CohortEngine> real_;
  Ration& ration_;
};

/// Checks that no job finishes twice, and that only the clocks of jobs in training run.
struct Bookkeeper final : protocol::Supervisor {
  void begin(std::size_t job) override { EXPECT_TRUE(running.insert(job).second); }
  void postpone(std::size_t job) override { running.erase(job); }
  bool wanted(std::size_t /*job*/) override { return true; }
  void finish(std::size_t job, protocol::Outcome outcome) override {
    EXPECT_EQ(running.erase(job), 1);
    EXPECT_TRUE(losses.emplace(job, outcome.loss).second);
  }

  std::set<std::size_t> running;
  std::map<std::size_t, double> losses;
};

/// Trains seven instances, of which the first ends an epoch before the others.
std::map<std::size_t, double> train_seven(Ration& ration) {
  const Events events;
  std::vector<protocol::Job> jobs(7);
  for (Seed seed = 0; seed < jobs.size(); ++seed) {
    jobs[seed] = {.seed = seed, .parameters = Json{{"layers", "dense4"}, {"epochs", seed == 0 ? 1 : 2}}.dump()};
  }
  Bookkeeper bookkeeper;
  network::network_family
      .make_trainer(
          {.data = &events.data, .engines = {[&] { return std::make_unique<RationedEngine>(events.data, ration); }}})
      ->train(jobs, bookkeeper);
  EXPECT_EQ(bookkeeper.losses.size(), jobs.size());
  return bookkeeper.losses;
}

std::map<std::size_t, double> undisturbed() {
  Ration plenty;
  return train_seven(plenty);
}

// A part becomes a cohort once to train, and again to score the members that have ended.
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
