#pragma once

#include "worker/engines/engine.hpp"
#include "worker/families/sampling.hpp"

namespace qrace::network {

/// A candidate of the `network` family.
struct Recipe {
  nn::Architecture architecture;
  nn::OptimizerSpec optimizer;
  families::Sampling sampling;
  engines::BatchSpec batches;
  data::Loss loss = data::Loss::rmse;  ///< As TrainingPlan::loss.
  std::size_t validation_size = 0;     ///< The events of the subsample that decide on stopping and are not trained on.

  std::size_t fit_size() const { return sampling.train_size - validation_size; }
};

/// Throws SettingError.
Recipe read_recipe(Settings& settings, const data::DataLayout& data);

}  // namespace qrace::network
