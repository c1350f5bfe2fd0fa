#pragma once

#include <algorithm>
#include <numeric>

#include "worker/family.hpp"
#include "worker/network/engine.hpp"

namespace qrace {

/// The trainer of a family that trains on an engine. It trains a cohort in parts as large as memory allows. If memory
/// runs out all the same, it halves them, and the unfinished members begin again from their seeds.
///
/// A `Training` is a recipe and a seed. Its namespace has `room_for` a recipe, and `train_cohort`, whose results have
/// an `outcome`.
template <class Training, auto ReadRecipe>
class CohortTrainer final : public Trainer {
 public:
  explicit CohortTrainer(const Workplace& workplace) : engine_(workplace.make_engine()) {}

  void train(std::span<const Job> jobs, Supervisor& supervisor) override {
    std::vector<std::size_t> waiting(jobs.size());
    std::iota(waiting.begin(), waiting.end(), 0);
    std::vector<bool> finished(jobs.size());
    for (std::size_t most = jobs.size(); !waiting.empty();) {
      std::vector<Training> part{read(jobs[waiting.front()])};
      const std::size_t size = std::min({most, waiting.size(), room_for(*engine_, part.front().recipe)});
      while (part.size() < size) part.push_back(read(jobs[waiting[part.size()]]));
      for (const auto job : std::span(waiting).first(size)) supervisor.begin(job);
      try {
        train_cohort(
            *engine_, part, [&](std::size_t i) { return supervisor.wanted(waiting[i]); },
            [&](std::size_t i, auto trained) {
              supervisor.finish(waiting[i], std::move(trained.outcome));
              finished[waiting[i]] = true;
            });
      } catch (const std::bad_alloc&) {
        if (size == 1) throw MachineError("out of memory for a single training; try fewer --trainers");
        most = size / 2;
        for (const auto job : std::span(waiting).first(size)) supervisor.postpone(job);
      }
      std::erase_if(waiting, [&](std::size_t job) { return finished[job] || !supervisor.wanted(job); });
    }
  }

 private:
  Training read(const Job& job) const {
    Settings settings(Json::parse(job.parameters), "[[candidates]]");
    return {ReadRecipe(settings, engine_->data().layout), job.seed};
  }

  std::unique_ptr<Engine> engine_;
};

template <class Training, auto ReadRecipe>
std::unique_ptr<Trainer> make_cohort_trainer(const Workplace& workplace) {
  return std::make_unique<CohortTrainer<Training, ReadRecipe>>(workplace);
}

}  // namespace qrace
