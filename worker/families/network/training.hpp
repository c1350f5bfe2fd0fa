#pragma once

#include <string>

#include "worker/engines/engine_chain.hpp"
#include "worker/families/network/recipe.hpp"
#include "worker/families/training_hooks.hpp"

// From recipes and seeds to plans for an engine, and from its results to scored models.
namespace qrace::network {

using Training = families::Training<Recipe>;

/// What the members of a cohort have in common. Their seeds, rates, schedules, decays and epochs may still differ.
std::string cohort_key(const Recipe& recipe);

inline std::size_t room_for(engines::EngineChain& engines, const Recipe& recipe) {
  return engines.select(recipe.architecture)
      .room(recipe.architecture, std::min(recipe.batches.size, recipe.fit_size()));
}

/// Draws the instance's subsample and initial weights, and learns its scaling.
engines::TrainingPlan make_plan(engines::Engine& engine, const Training& training);

/// Trains instances that have one cohort key.
void train_cohort(engines::EngineChain& engines, std::span<const Training> trainings,
                  const families::TrainingHooks& hooks);

}  // namespace qrace::network
