#pragma once

#include <functional>
#include <span>

#include "worker/vpboost/booster.hpp"

// The boosting loop, for every engine.
namespace qrace::vpboost {

/// One instance of a candidate.
struct Training {
  Recipe recipe;
  Seed seed = 0;
};

struct Boosted : TrainedSum {
  std::vector<Trial> trials;
};

/// What the members of a cohort have in common.
std::string cohort_key(const Recipe& recipe);

inline std::size_t room_for(const Engine& engine, const Recipe& recipe) {
  return engine.room(recipe.learner, recipe.batch_size);
}

/// Boosts instances that have one cohort key, a learner at a time, and hands each to `finish` as soon as it ends,
/// unless it is no longer `wanted`. Both know an instance by its position.
void train_cohort(Engine& engine, std::span<const Training> trainings, const std::function<bool(std::size_t)>& wanted,
                  const std::function<void(std::size_t, Boosted)>& finish);

/// Boosts one instance, exactly as a race does.
Boosted boost_one(Engine& engine, const Training& training);

}  // namespace qrace::vpboost
