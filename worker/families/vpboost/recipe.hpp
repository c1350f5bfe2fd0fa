#pragma once

#include "worker/families/sampling.hpp"
#include "worker/nn/architecture.hpp"
#include "worker/nn/optimizer.hpp"

namespace qrace::vpboost {

/// How a learner gets its last layer: in closed form, or from the optimiser, as its other layers do.
enum class Method { projection, descent };
inline constexpr std::array<std::string_view, 2> kMethodNames{"projection", "descent"};

/// A candidate of the `vpboost` family. docs/vpboost.md explains the keys.
struct Recipe {
  nn::Architecture featuriser;
  nn::Architecture learner;  ///< The featuriser and a last layer, whose weights follow the featuriser's.
  Method method = Method::projection;
  nn::OptimizerSpec optimizer;
  families::Sampling sampling;
  std::size_t learners = 30;
  std::size_t steps = 700;  ///< Of the optimiser, for each learner.
  std::size_t batch_size = 0;
  double lambda = 1e-5;
  double shrinkage = 0.7;
  std::size_t patience = 3;
  std::size_t validation_size = 0;

  std::size_t fit_size() const { return sampling.train_size - validation_size; }
};

/// Throws SettingError.
Recipe read_recipe(Settings& settings, const data::DataLayout& data);

}  // namespace qrace::vpboost
