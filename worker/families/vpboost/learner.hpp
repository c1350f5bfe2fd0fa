#pragma once

#include <functional>
#include <span>
#include <vector>

#include "worker/engines/host_loop/cohort.hpp"
#include "worker/families/vpboost/quadratic.hpp"
#include "worker/families/vpboost/recipe.hpp"

namespace qrace::vpboost {

/// What one instance asks of its next learner.
struct LearnerTask {
  const Recipe& recipe;
  std::span<const std::uint32_t> events;  ///< Those to fit, in the order of the quadratic's places.
  const Quadratic& quadratic;
  const nn::Scaling& scaling;  ///< Of the inputs.
  double lambda = 0;
  Seed weights_seed = 0;
  Seed order_seed = 0;
};

/// Trains a learner on the quadratic model of each task; their recipes have one cohort key. A learner predicts the
/// move that it proposes, before shrinkage. Asks `go_on` at every step, and returns none once that says no.
std::vector<nn::Network> train_learners(host_loop::CohortEngine& engine, std::span<const LearnerTask> tasks,
                                        const std::function<bool()>& go_on);

}  // namespace qrace::vpboost
