#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "common/trainer.hpp"
#include "worker/network/engine.hpp"
#include "worker/network/recipe.hpp"

// The training loop, for every engine.
namespace qrace {

/// One instance of a candidate.
struct Training {
  Recipe recipe;
  Seed seed = 0;
};

struct Trained {
  Outcome outcome;  ///< Its loss is that on the test set.
  Network network;  ///< After early stopping, as it was at its best epoch.
};

/// What the members of a cohort have in common. Their seeds, rates, schedules, decays and epochs may still differ.
std::string cohort_key(const Recipe& recipe);

inline std::size_t room_for(const Engine& engine, const Recipe& recipe) {
  return engine.room(recipe.architecture, std::min(recipe.batch_size, recipe.fit_size()));
}

/// Trains instances that have one cohort key, and hands each to `finish` as soon as it ends, unless it is no longer
/// `wanted`. Both know an instance by its position.
void train_cohort(Engine& engine, std::span<const Training> trainings, const std::function<bool(std::size_t)>& wanted,
                  const std::function<void(std::size_t, Trained)>& finish);

/// Trains one instance, exactly as a race does.
Trained train_network(Engine& engine, const Training& training);

}  // namespace qrace
