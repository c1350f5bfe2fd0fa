#pragma once

#include <functional>

#include "common/base/random.hpp"
#include "worker/models/sum.hpp"

namespace qrace::families {

/// One instance of a candidate of a built-in family.
template <class Recipe>
struct Training {
  Recipe recipe;
  Seed seed = 0;
  protocol::Scoring scoring;
};

/// How a built-in family reports on a cohort, whose instances it knows by their position.
struct TrainingHooks {
  std::function<bool(std::size_t)> wanted;
  /// Called as soon as an instance ends, unless it is no longer wanted.
  std::function<void(std::size_t, models::TrainedSum)> finish;
  /// See engines::Supervisor.
  std::function<void(std::size_t, double)> set_seconds = [](std::size_t, double) {};
};

/// Trains one instance, exactly as a race does, by the `train_cohort` of its recipe's namespace.
template <class Recipe>
models::TrainedSum train_one(engines::EngineChain& engines, const Training<Recipe>& training) {
  models::TrainedSum result;
  train_cohort(engines, std::span(&training, 1),
               {[](std::size_t) { return true; },
                [&](std::size_t, models::TrainedSum trained) { result = std::move(trained); }});
  return result;
}

}  // namespace qrace::families
