#include "worker/families/network/recipe.hpp"

#include "common/base/settings.hpp"

namespace qrace::network {
namespace {

constexpr double kMostEpochs = 1e6;
constexpr double kLargestBatch = 1e9;

void read_stopping(Settings& settings, Recipe& recipe) {
  if (!settings.has("patience")) {
    if (!settings.has("validation_fraction")) return;
    throw SettingError("validation_fraction", "\"validation_fraction\" serves early stopping; set \"patience\" too");
  }
  // Without patience neither key has an effect. They are checked on a copy, so that they make no new candidate.
  Settings unrecorded = settings;
  recipe.batches.patience = unrecorded.whole("patience", {.least = 0, .most = kMostEpochs});
  if (recipe.batches.patience == 0) {
    if (settings.has("validation_fraction")) families::read_validation_size(unrecorded, recipe.sampling, false);
    return;
  }
  settings.resolve_as("patience", recipe.batches.patience);
  recipe.validation_size = families::read_validation_size(settings, recipe.sampling, false);
  if (recipe.validation_size == 0) {
    throw SettingError("patience", "\"patience\" needs events to validate on; raise \"train_size\" above 1");
  }
}

}  // namespace

Recipe read_recipe(Settings& settings, const data::DataLayout& data) {
  Recipe recipe{.architecture = nn::read_architecture(settings, data),
                .optimizer = nn::read_optimizer(settings),
                .sampling = families::read_sampling(settings, data)};
  recipe.batches.size = settings.whole("batch_size", {.least = 1, .most = kLargestBatch}, recipe.batches.size);
  recipe.batches.epochs = settings.whole("epochs", {.least = 1, .most = kMostEpochs}, recipe.batches.epochs);
  read_stopping(settings, recipe);
  return recipe;
}

}  // namespace qrace::network
