#pragma once

#include <algorithm>
#include <numeric>
#include <optional>

#include "worker/families/family.hpp"
#include "worker/families/training_hooks.hpp"

namespace qrace::families {

/// The recipe that a family's `ReadRecipe` gives.
template <auto ReadRecipe>
using RecipeOf = std::invoke_result_t<decltype(ReadRecipe), Settings&, const data::DataLayout&>;

/// The trainer of a family that trains on an engine. It trains a cohort in parts as large as memory allows. If memory
/// runs out all the same, it halves them, and the unfinished members begin again from their seeds.
///
/// The recipe's namespace has `room_for` and `train_cohort`.
template <auto ReadRecipe>
class CohortTrainer final : public protocol::Trainer {
 public:
  using Recipe = RecipeOf<ReadRecipe>;

  explicit CohortTrainer(const TrainerContext& context)
      : engines_(*context.data, context.engines), recipes_(context.recipes), device_clock_(context.device_clock) {}

  void train(std::span<const protocol::Job> jobs, protocol::Supervisor& supervisor) override {
    std::vector<std::size_t> waiting(jobs.size());
    std::iota(waiting.begin(), waiting.end(), 0);
    std::vector<bool> finished(jobs.size());
    for (std::size_t most = jobs.size(); !waiting.empty();) {
      std::vector<Training<Recipe>> part{read(jobs[waiting.front()])};
      const std::size_t size = std::min({most, waiting.size(), room_for(engines_, part.front().recipe)});
      while (part.size() < size) part.push_back(read(jobs[waiting[part.size()]]));
      for (const auto job : std::span(waiting).first(size)) supervisor.begin(job);
      try {
        const auto finish = [&](std::size_t i, models::TrainedSum trained) {
          supervisor.finish(waiting[i], std::move(trained.outcome));
          finished[waiting[i]] = true;
        };
        // An engine that times its runs itself knows better than an even share.
        std::optional<SharedClock::Share> share;
        if (device_clock_) share.emplace(*device_clock_);
        bool is_self_timed = false;
        const auto wanted = [&](std::size_t i) {
          if (share && !is_self_timed) supervisor.set_seconds(waiting[i], share->seconds());
          return supervisor.wanted(waiting[i]);
        };
        const auto set_seconds = [&](std::size_t i, double seconds) {
          is_self_timed = true;
          supervisor.set_seconds(waiting[i], seconds);
        };
        train_cohort(engines_, std::span<const Training<Recipe>>(part), {wanted, finish, set_seconds});
      } catch (const std::bad_alloc&) {
        if (size == 1) throw MachineError("out of memory for a single training; try fewer --trainers");
        most = size / 2;
        for (const auto job : std::span(waiting).first(size)) supervisor.postpone(job);
      }
      std::erase_if(waiting, [&](std::size_t job) { return finished[job] || !supervisor.wanted(job); });
    }
  }

 private:
  Training<Recipe> read(const protocol::Job& job) const {
    const auto parse = [&] {
      Settings settings(Json::parse(job.parameters), "[[candidates]]");
      return ReadRecipe(settings, engines_.data().layout);
    };
    return {recipes_->find_or_add<Recipe>(job.parameters, parse), job.seed, job.scoring};
  }

  engines::EngineChain engines_;
  std::shared_ptr<RecipeCache> recipes_;
  std::shared_ptr<SharedClock> device_clock_;
};

template <auto ReadRecipe>
std::unique_ptr<protocol::Trainer> make_cohort_trainer(const TrainerContext& context) {
  return std::make_unique<CohortTrainer<ReadRecipe>>(context);
}

template <auto ReadRecipe>
models::TrainedSum train_model(engines::EngineChain& engines, Settings& parameters, Seed seed) {
  return train_one<RecipeOf<ReadRecipe>>(engines, {ReadRecipe(parameters, engines.data().layout), seed});
}

}  // namespace qrace::families
