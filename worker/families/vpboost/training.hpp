#pragma once

#include <functional>
#include <span>

#include "worker/families/training_hooks.hpp"
#include "worker/families/vpboost/booster.hpp"

// The boosting loop, for every engine.
namespace qrace::vpboost {

using Training = families::Training<Recipe>;

struct Boosted : models::TrainedSum {
  std::vector<Trial> trials;
};

/// What the members of a cohort have in common.
std::string cohort_key(const Recipe& recipe);

inline std::size_t room_for(engines::EngineChain& engines, const Recipe& recipe) {
  return engines.select<host_loop::CohortEngine>(recipe.learner).room(recipe.learner, recipe.batch_size);
}

/// Boosts instances that have one cohort key, a learner at a time, and hands each to `finish` as soon as it ends,
/// unless it is no longer `wanted`. Both know an instance by its position.
void boost(engines::EngineChain& engines, std::span<const Training> trainings,
           const std::function<bool(std::size_t)>& wanted, const std::function<void(std::size_t, Boosted)>& finish);

inline void train_cohort(engines::EngineChain& engines, std::span<const Training> trainings,
                         const families::TrainingHooks& hooks) {
  boost(engines, trainings, hooks.wanted, hooks.finish);
}

}  // namespace qrace::vpboost
