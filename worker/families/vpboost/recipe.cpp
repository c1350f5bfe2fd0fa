#include "worker/families/vpboost/recipe.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/settings.hpp"
#include "common/base/text.hpp"

namespace qrace::vpboost {
namespace {

/// The work of a step grows with the cube of the features, and its memory with their square for each output.
constexpr std::size_t kMostFeatures = 1024;
constexpr double kMostGramEntries = 1e8;

const char* default_layers(const data::DataLayout& data) {
  const bool is_grid = data.shape.height > 1 && data.shape.width > 1;
  return is_grid ? "+sum +barycentre dense16 dense16 +sum +barycentre" : "dense16 dense16";
}

/// A learner takes few steps, so they are longer than a network's. Adam moves every weight by about the rate, and the
/// fewer the inputs, the larger their weights must grow.
double default_adam_rate(const data::DataLayout& data) {
  return std::clamp(std::round(30 / std::sqrt(data.shape.cells() + data.scalars)), 3.0, 10.0) / 100;
}

/// The last layer fits the noise of a batch that is small beside the features, and that drowns the faint signal which
/// many events could show.
std::size_t default_batch_size(const Recipe& recipe) {
  constexpr double kRound = 64;
  const auto wanted = std::max({128.0, 3 * std::sqrt(recipe.sampling.train_size), 4.0 * recipe.featuriser.outputs()});
  return static_cast<std::size_t>(kRound * std::round(wanted / kRound));
}

void check_featuriser(const nn::Architecture& featuriser, const data::DataLayout& data) {
  if (featuriser.weight_count() == 0) {
    throw SettingError("layers", "\"layers\" has no weights for a learner to train; add a layer such as dense16");
  }
  const auto most = std::min(kMostFeatures, static_cast<std::size_t>(std::sqrt(kMostGramEntries / data.outputs)));
  if (featuriser.outputs() > most) {
    throw SettingError("layers",
                       "\"layers\" ends in {}, and vpboost solves for at most {}; end it with a narrower dense layer",
                       counted(featuriser.outputs(), "feature"), with_commas(most));
  }
}

}  // namespace

Recipe read_recipe(Settings& settings, const data::DataLayout& data) {
  Recipe recipe{.featuriser = nn::read_architecture(settings, data, nn::Head::features, default_layers(data),
                                                    nn::Activation::tanh),
                .optimizer = nn::read_optimizer(settings),
                .sampling = families::read_sampling(settings, data)};
  check_featuriser(recipe.featuriser, data);
  recipe.learner = nn::make_architecture(recipe.featuriser.text, recipe.featuriser.activation, data);
  recipe.method = settings.choice("method", kMethodNames, recipe.method);
  if (nn::rule_of(recipe.optimizer.optimizer) == nn::UpdateRule::adam) {
    recipe.optimizer.learning_rate = settings.number("learning_rate", kPositive, default_adam_rate(data));
  }
  recipe.learners = settings.whole("learners", {.least = 1, .most = 1e4}, recipe.learners);
  recipe.steps = settings.whole("steps", {.least = 0, .most = 1e9}, recipe.steps);
  recipe.batch_size = settings.whole("batch_size", {.least = 1, .most = 1e9}, default_batch_size(recipe));
  recipe.lambda = settings.number("lambda", {.least = 1e-12, .most = 1e6}, recipe.lambda);
  recipe.shrinkage = settings.number("shrinkage", {.least = 0, .most = 1, .excludes_least = true}, recipe.shrinkage);
  recipe.patience = settings.whole("patience", {.least = 1, .most = 1e4}, recipe.patience);
  recipe.validation_size = families::read_validation_size(settings, recipe.sampling, true);
  recipe.batch_size = std::min(recipe.batch_size, recipe.fit_size());
  return recipe;
}

}  // namespace qrace::vpboost
