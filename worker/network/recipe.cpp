#include "worker/network/recipe.hpp"

#include <algorithm>
#include <cmath>

#include "common/settings.hpp"
#include "common/text.hpp"

namespace qrace {
namespace {

constexpr double kMostEpochs = 1e6;
constexpr double kLargestBatch = 1e9;
constexpr double kDefaultValidationFraction = 0.1;

void read_stopping(Settings& settings, Recipe& recipe) {
  if (!settings.has("patience")) {
    if (!settings.has("validation_fraction")) return;
    throw SettingError("validation_fraction", "\"validation_fraction\" serves early stopping; set \"patience\" too");
  }
  recipe.patience = settings.whole("patience", {.least = 0, .most = kMostEpochs});
  const double fraction = settings.number("validation_fraction", kProbability, kDefaultValidationFraction);
  if (recipe.patience == 0) return;
  const std::size_t size = recipe.sampling.train_size;
  if (size < 2) {
    throw SettingError("patience", "\"patience\" needs events to validate on; raise \"train_size\" above 1");
  }
  recipe.validation_size = std::clamp<std::size_t>(std::llround(fraction * static_cast<double>(size)), 1, size - 1);
}

}  // namespace

Sampling read_sampling(Settings& settings, const DataLayout& data) {
  Sampling sampling{.train_size = data.train_size};
  if (settings.has("train_size")) {
    sampling.train_size = settings.whole("train_size", {.least = 1});
    if (sampling.train_size > data.pool_size) {
      throw SettingError("train_size",
                         "\"train_size\" is {}, and the data leave {} to train on; lower it, or \"test_size\"",
                         sampling.train_size, counted(data.pool_size, "event"));
    }
  }
  if (settings.has("vary")) sampling.vary = settings.choice("vary", kVaryNames, Vary::both);
  return sampling;
}

std::vector<std::uint32_t> draw_subsample(const Dataset& data, std::size_t size, Random& random) {
  std::vector<std::uint32_t> pool(data.pool.begin(), data.pool.end());
  random.sample_to_front(std::span(pool), size);
  return {pool.data(), pool.data() + size};
}

Recipe read_recipe(Settings& settings, const DataLayout& data) {
  Recipe recipe{.architecture = read_architecture(settings, data),
                .descent = read_descent(settings),
                .sampling = read_sampling(settings, data)};
  recipe.batch_size = settings.whole("batch_size", {.least = 1, .most = kLargestBatch}, recipe.batch_size);
  recipe.epochs = settings.whole("epochs", {.least = 1, .most = kMostEpochs}, recipe.epochs);
  read_stopping(settings, recipe);
  return recipe;
}

}  // namespace qrace
