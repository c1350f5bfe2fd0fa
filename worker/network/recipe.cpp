#include "worker/network/recipe.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "common/settings.hpp"
#include "common/text.hpp"

namespace qrace {
namespace {

constexpr double kMostEpochs = 1e6;
constexpr double kLargestBatch = 1e9;
constexpr double kDefaultValidationFraction = 0.1;
/// A pool of up to this many times the subsample is quicker to copy than to shuffle through a map.
constexpr std::size_t kMostCopiedPerDraw = 64;

void read_stopping(Settings& settings, Recipe& recipe) {
  if (!settings.has("patience")) {
    if (!settings.has("validation_fraction")) return;
    throw SettingError("validation_fraction", "\"validation_fraction\" serves early stopping; set \"patience\" too");
  }
  // Without patience neither key has an effect. They are checked on a copy, so that they make no new candidate.
  Settings unrecorded = settings;
  recipe.patience = unrecorded.whole("patience", {.least = 0, .most = kMostEpochs});
  if (recipe.patience == 0) {
    if (settings.has("validation_fraction")) read_validation_size(unrecorded, recipe.sampling, false);
    return;
  }
  settings.resolve_as("patience", recipe.patience);
  recipe.validation_size = read_validation_size(settings, recipe.sampling, false);
  if (recipe.validation_size == 0) {
    throw SettingError("patience", "\"patience\" needs events to validate on; raise \"train_size\" above 1");
  }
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

std::size_t read_validation_size(Settings& settings, const Sampling& sampling, bool may_be_none) {
  const double fraction =
      settings.number("validation_fraction", may_be_none ? kFraction : kProbability, kDefaultValidationFraction);
  const std::size_t size = sampling.train_size;
  if (fraction == 0 || size < 2) return 0;
  return std::clamp<std::size_t>(std::llround(fraction * static_cast<double>(size)), 1, size - 1);
}

std::vector<std::uint32_t> draw_subsample(const Dataset& data, std::size_t size, Random& random) {
  if (data.pool.size() <= kMostCopiedPerDraw * size) {
    std::vector<std::uint32_t> pool(data.pool.begin(), data.pool.end());
    random.sample_to_front(std::span(pool), size);
    return {pool.data(), pool.data() + size};
  }
  // The same swaps, on only the places that they touch.
  std::vector<std::uint32_t> front(data.pool.data(), data.pool.data() + size);
  std::unordered_map<std::size_t, std::uint32_t> behind(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t place = i + random.below(data.pool.size() - i);
    std::swap(front[i], place < size ? front[place] : behind.try_emplace(place, data.pool[place]).first->second);
  }
  return front;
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
