#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "worker/data/loss_kind.hpp"

namespace qrace::data {

/// The cells of one event. They are stored with channels last: [height][width][channel]. A channel is a layer of a
/// detector, or a column of flat inputs.
struct Shape {
  int height = 1;
  int width = 1;
  int channels = 1;

  std::size_t cells() const { return static_cast<std::size_t>(height) * width * channels; }
  bool operator==(const Shape&) const = default;
};

inline constexpr std::array<std::string_view, 8> kLossNames{
    "rmse", "relative_rmse", "mse", "mae", "relative_mae", "pseudo_huber", "logistic", "cross_entropy"};
constexpr std::string_view name_of(Loss loss) { return kLossNames[static_cast<std::size_t>(loss)]; }

/// All that a model's description needs to know of the data, without their values.
struct DataLayout {
  Shape shape;
  int scalars = 0;  ///< Extra inputs, which join the flattened features.
  int targets = 1;
  int outputs = 1;  ///< Of the model: one a target, or one a class under `cross_entropy`.
  Loss loss = Loss::rmse;
  std::size_t pool_size = 0;      ///< The events that a training may draw from.
  std::size_t train_size = 0;     ///< How many it draws, unless its candidate says otherwise.
  bool log_targets = false;       ///< Whether networks learn the logarithms of the targets.
  bool cells_are_scaled = false;  ///< Whether the study's `cell_scaling` has changed them.
};

struct MetricPlan;

/// A study's events, in the file's units. A view: the values live in a NodeMemory, and all are finite.
struct Dataset {
  DataLayout layout;
  std::span<const float> cells;          ///< events × shape.cells()
  std::span<const float> scalars;        ///< events × layout.scalars
  std::span<const float> targets;        ///< events × layout.targets
  std::span<const float> event_weights;  ///< One an event, or empty when all are 1.
  // Three disjoint lists of events.
  std::span<const std::uint32_t> pool;
  std::span<const std::uint32_t> test;        ///< Scores every training; none trains or stops on it.
  std::span<const std::uint32_t> holdout;     ///< Scores only the winner, once the race is over.
  std::shared_ptr<const MetricPlan> metrics;  ///< What models are scored by; null for `layout.loss` alone.
};

}  // namespace qrace::data
