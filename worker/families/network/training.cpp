#include "worker/families/network/training.hpp"

#include <algorithm>
#include <cmath>

#include "worker/metrics/score.hpp"

namespace qrace::network {
namespace {

models::TrainedSum score_result(const engines::Engine& engine, const Training& training,
                                engines::TrainingResult result) {
  // Pooling can hide a NaN from the predictions.
  const auto is_finite = [](float weight) { return std::isfinite(weight); };
  protocol::Outcome outcome{.ending = protocol::Ending::diverged};
  if (!result.diverged && std::ranges::all_of(result.network.weights, is_finite)) {
    outcome = metrics::score(engine.data(), training.scoring, result.predictions);
  } else if (nn::is_relative(training.recipe.loss) && std::ranges::count(engine.data().targets, 0.0F) > 0) {
    // Loading refuses such a target only for the loss of [data].
    outcome.note = fmt::format(R"(a target is 0, and {} divides by it; drop such events with a "cut")",
                               name_of(training.recipe.loss));
  }
  outcome.curve = std::move(result.curve);
  outcome.engine = engine.kind();
  return {std::move(outcome), {std::move(result.network)}};
}

}  // namespace

std::string cohort_key(const Recipe& recipe) {
  const nn::Architecture& architecture = recipe.architecture;
  return fmt::format("network {}; {} {} {} {} {}; {} {} {} {} {}", architecture.text,
                     fmt::underlying(architecture.activation), fmt::underlying(nn::rule_of(recipe.optimizer.optimizer)),
                     recipe.batches.size, recipe.fit_size(), recipe.validation_size, fmt::underlying(recipe.loss),
                     fmt::underlying(architecture.cell_scaling), architecture.log_offset, architecture.log_targets,
                     fmt::underlying(architecture.augmentation));
}

engines::TrainingPlan make_plan(engines::Engine& engine, const Training& training) {
  const auto& [recipe, seed, scoring] = training;
  engines::TrainingPlan plan{.test = metrics::scored_events(engine.data(), scoring),
                             .optimizer = recipe.optimizer,
                             .batches = recipe.batches,
                             .shuffle = Random(recipe.sampling.subsample_seed(seed)),
                             .loss = recipe.loss,
                             .noise = split(recipe.sampling.subsample_seed(seed), "noise")};
  plan.fit = families::draw_subsample(engine.data(), recipe.sampling.train_size, plan.shuffle);
  plan.validate.assign(plan.fit.data() + recipe.fit_size(), plan.fit.data() + plan.fit.size());
  plan.fit.resize(recipe.fit_size());
  plan.initial = {recipe.architecture,
                  nn::learn_scaling(engine.data(), engine.extras(), plan.fit, recipe.architecture, recipe.loss),
                  nn::initial_weights(recipe.architecture, recipe.sampling.weights_seed(seed))};
  return plan;
}

void train_cohort(engines::EngineChain& engines, std::span<const Training> trainings,
                  const families::TrainingHooks& hooks) {
  engines::Engine& engine = engines.select(trainings.front().recipe.architecture);
  std::vector<engines::TrainingPlan> plans;
  for (const Training& training : trainings) plans.push_back(make_plan(engine, training));
  const auto finish = [&](std::size_t i, engines::TrainingResult result) {
    hooks.finish(i, score_result(engine, trainings[i], std::move(result)));
  };
  engine.train(plans, {hooks.wanted, finish, hooks.set_seconds});
}

}  // namespace qrace::network
