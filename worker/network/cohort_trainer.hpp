#pragma once

#include <algorithm>

#include "worker/family.hpp"
#include "worker/network/backend.hpp"
#include "worker/network/engine.hpp"

namespace qrace {

/// The trainer of a family that trains on an engine. A `Training` is a recipe and a seed. Its namespace has
/// `share_cohort` for two recipes, and `train_cohort`, whose results have an `outcome`.
template <class Training, auto ReadRecipe>
class CohortTrainer final : public Trainer {
 public:
  explicit CohortTrainer(const Workplace& workplace)
      : engine_(make_engine(workplace.device, *workplace.data, workplace.worker_on_node)) {}

  std::size_t capacity() const override { return engine_->capacity(); }

  void train(std::span<const Job> jobs, Supervisor& supervisor) override {
    for (const Group& group : form_cohorts(jobs)) {
      for (const auto job : group.jobs) supervisor.begin(job);
      train_cohort(
          *engine_, group.trainings, [&](std::size_t i) { return supervisor.wanted(group.jobs[i]); },
          [&](std::size_t i, auto trained) { supervisor.finish(group.jobs[i], std::move(trained.outcome)); });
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
      Training training{ReadRecipe(settings, engine_->data().layout), jobs[job].seed};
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

template <class Training, auto ReadRecipe>
std::unique_ptr<Trainer> make_cohort_trainer(const Workplace& workplace) {
  return std::make_unique<CohortTrainer<Training, ReadRecipe>>(workplace);
}

}  // namespace qrace
