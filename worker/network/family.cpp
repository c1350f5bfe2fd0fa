#include "worker/network/family.hpp"

#include <algorithm>

#include "worker/network/backend.hpp"
#include "worker/network/training.hpp"

namespace qrace {
namespace {

CandidateTraits read_network(Settings& settings, const DataLayout* data) {
  if (!data) throw SettingError("family", "the family \"network\" needs events to train on; add a [data] table");
  const Recipe recipe = read_recipe(settings, *data);
  return {.weights = recipe.architecture.weights(), .certifiable = recipe.sampling.vary == Vary::both};
}

class NetworkTrainer final : public Trainer {
 public:
  explicit NetworkTrainer(const Workplace& workplace)
      : engine_(make_engine(workplace.device, *workplace.data, workplace.worker_on_node)) {}

  std::size_t capacity() const override { return engine_->capacity(); }

  void train(std::span<const Job> jobs, Supervisor& supervisor) override {
    for (const Group& group : form_cohorts(jobs)) {
      train_cohort(
          *engine_, group.trainings, [&](std::size_t i) { return supervisor.wanted(group.jobs[i]); },
          [&](std::size_t i, Trained trained) { supervisor.finish(group.jobs[i], std::move(trained.outcome)); });
    }
  }

 private:
  struct Group {
    std::vector<std::size_t> jobs;
    std::vector<Training> trainings;
  };

  std::vector<Group> form_cohorts(std::span<const Job> jobs) const {
    std::vector<Group> groups;
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      Settings settings(Json::parse(jobs[job].parameters), "[[candidates]]");
      Training training{read_recipe(settings, engine_->data().layout), jobs[job].seed};
      auto group = std::ranges::find_if(groups, [&](const Group& open) {
        return open.jobs.size() < capacity() && share_cohort(open.trainings.front().recipe, training.recipe);
      });
      if (group == groups.end()) group = groups.emplace(group);
      group->jobs.push_back(job);
      group->trainings.push_back(std::move(training));
    }
    return groups;
  }

  std::unique_ptr<Engine> engine_;
};

std::unique_ptr<Trainer> make_network_trainer(const Workplace& workplace) {
  return std::make_unique<NetworkTrainer>(workplace);
}

}  // namespace

const Family network_family{.name = "network", .read = read_network, .make_trainer = make_network_trainer};

}  // namespace qrace
