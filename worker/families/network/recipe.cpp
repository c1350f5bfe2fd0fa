#include "worker/families/network/recipe.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "common/base/settings.hpp"
#include "worker/data/spec.hpp"

namespace qrace::network {
namespace {

constexpr double kMostEpochs = 1e6;
constexpr double kLargestBatch = 1e9;
constexpr std::array<std::string_view, 2> kTargetScalingNames{"none", "log"};
constexpr std::array<std::string_view, 6> kAugmentationNames{"none",  "flip_width", "flip_height",
                                                             "flips", "rotations",  "flips_and_rotations"};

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

/// A choice that is recorded only where it differs from `usual`, so that it renames no other candidate.
template <class Enum>
Enum unusual_choice(Settings& settings, std::string_view key, std::span<const std::string_view> names, Enum usual) {
  if (!settings.has(key)) return usual;
  return Settings(settings).choice(key, names, usual) == usual ? usual : settings.choice(key, names, usual);
}

void read_objective(Settings& settings, const data::DataLayout& data, Recipe& recipe) {
  recipe.loss = unusual_choice(settings, "loss", data::kLossNames, data.loss);
  if (recipe.loss != data.loss && (data::classifies(recipe.loss) || data::classifies(data.loss))) {
    throw SettingError("loss", R"("loss" is "{}" here and "{}" in [data]; only the losses of a regression can differ)",
                       name_of(recipe.loss), name_of(data.loss));
  }
  enum class TargetScaling { none, log };
  const bool logarithms =
      unusual_choice(settings, "target_scaling", kTargetScalingNames,
                     data.log_targets ? TargetScaling::log : TargetScaling::none) == TargetScaling::log;
  if (logarithms && !data.log_targets) {
    throw SettingError(
        "target_scaling",
        R"(put target_scaling = "log" in [data], which checks the targets; a candidate can then set it to "none")");
  }
  recipe.architecture.log_targets = logarithms;
  // A difference of logarithms is relative already.
  if (logarithms && recipe.loss == data::Loss::relative_rmse) recipe.loss = data::Loss::rmse;
  if (logarithms && recipe.loss == data::Loss::relative_mae) recipe.loss = data::Loss::mae;
}

void read_cell_scaling(Settings& settings, const data::DataLayout& data, nn::Architecture& architecture) {
  architecture.cell_scaling = unusual_choice(settings, "cell_scaling", nn::kCellScalingNames, nn::CellScaling::none);
  if (data.cells_are_scaled && settings.has("cell_scaling")) {
    throw SettingError("cell_scaling", R"("cell_scaling" is set in [data] too; remove it there to make it an axis)");
  }
  constexpr Range kOffsets{.least = 1e-30, .most = 1e30};
  if (architecture.cell_scaling == nn::CellScaling::log) {
    architecture.log_offset = static_cast<float>(settings.number("log_offset", kOffsets, 1));
  } else if (settings.has("log_offset")) {
    // A grid may cross it with the other scalings, and those candidates then merge.
    if (!settings.has("cell_scaling")) throw SettingError("log_offset", R"("log_offset" needs cell_scaling = "log")");
    Settings(settings).number("log_offset", kOffsets);
  }
}

void read_augmentation(Settings& settings, nn::Architecture& architecture) {
  architecture.augmentation = unusual_choice(settings, "augment", kAugmentationNames, nn::Augmentation::none);
  const auto [height, width, channels] = architecture.input;
  if (architecture.augmentation != nn::Augmentation::none && height * width == 1) {
    throw SettingError("augment",
                       R"("augment" needs a grid of cells, and the inputs are flat; give `shape` in [data])");
  }
  if (architecture.augmentation >= nn::Augmentation::rotations && height != width) {
    throw SettingError("augment", R"(rotations need a square grid, and this is {} × {}; use augment = "flips")", height,
                       width);
  }
}

void check_batch_norm(const Recipe& recipe) {
  const auto gets_one_value = [&](const nn::Layer& layer) {
    return layer.kind == nn::Layer::Kind::batch_norm &&
           layer.in.positions() * std::min(recipe.batches.size, recipe.fit_size()) == 1;
  };
  if (std::ranges::none_of(recipe.architecture.layers, gets_one_value)) return;
  throw SettingError("batch_size", "batchnorm needs more than one event a batch; use a larger batch, or layernorm");
}

}  // namespace

Recipe read_recipe(Settings& settings, const data::DataLayout& data) {
  Recipe recipe{.architecture = nn::read_architecture(settings, data),
                .optimizer = nn::read_optimizer(settings),
                .sampling = families::read_sampling(settings, data)};
  recipe.batches.size = settings.whole("batch_size", {.least = 1, .most = kLargestBatch}, recipe.batches.size);
  recipe.batches.epochs = settings.whole("epochs", {.least = 1, .most = kMostEpochs}, recipe.batches.epochs);
  read_stopping(settings, recipe);
  read_objective(settings, data, recipe);
  read_cell_scaling(settings, data, recipe.architecture);
  read_augmentation(settings, recipe.architecture);
  check_batch_norm(recipe);
  return recipe;
}

}  // namespace qrace::network
