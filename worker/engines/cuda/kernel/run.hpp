#pragma once

#include "common/base/splitmix.hpp"
#include "worker/engines/cuda/kernel/graph.hpp"
#include "worker/nn/formula_types.hpp"

// What the host and the kernel exchange at each launch.
namespace qrace::cuda {

/// An address on the device.
template <class T>
struct DevicePointer {
  Bits address = 0;

  T* get() const;  ///< Only the kernel has it.
};

/// The data set, each table as [event][column].
struct Tables {
  DevicePointer<const float> cells;
  DevicePointer<const float> extras;
  DevicePointer<const float> targets;        ///< Null if there are none.
  DevicePointer<const float> event_weights;  ///< Null if all are 1.
};

/// value in the network = (value in the file − offset) × gain
struct InputUnit {
  float offset = 0;
  float gain = 1;
};

struct OutputUnit {
  float offset = 0;
  float size = 1;
};

enum class Phase : int { training, testing, finished, diverged };

/// One training, which one block advances by a launch's worth of steps. Where a launch ends changes no bit of it.
struct Run {
  DevicePointer<float> workspace;
  DevicePointer<unsigned> order;  ///< The events to fit, as the last epoch left them.
  DevicePointer<const unsigned> validation;
  DevicePointer<const unsigned> test;
  DevicePointer<const InputUnit> cell_units;
  DevicePointer<const InputUnit> extra_units;
  DevicePointer<const OutputUnit> output_units;
  DevicePointer<float> curve;
  DevicePointer<float> predictions;  ///< [test event][output], in the network's units.
  DevicePointer<const nn::Step<float>> steps;
  int step_count = 0;  ///< Of this launch.
  int fit_size = 0;
  int validation_size = 0;
  int test_size = 0;
  int batch_size = 1;
  int epochs = 0;
  int patience = 0;
  nn::UpdateRule rule = nn::UpdateRule::adam;
  float log_offset = 1;
  Bits noise = 0;
  double inverse_penalty = 1;  ///< 1 / Scaling::penalty

  // The kernel changes what follows.
  Phase phase = Phase::training;
  int epoch = 0;
  int batch = 0;  ///< The next one of the epoch.
  int best_epoch = 0;
  double best_loss = 0;
  double epoch_penalty = 0;
  double epoch_weight = 0;
  Bits shuffle_state = 0;
  Bits nanoseconds = 0;  ///< For which it has had a multiprocessor.
};

/// The start of a block's shared memory.
struct BlockState {
  Run run;
  nn::Step<float> step;
  float gradient_factor;
  unsigned zero;
  unsigned event_keys[kMostTiles * kTile];  // NOLINT(modernize-avoid-c-arrays)
  // Sums over the batch so far, for each place in a pass.
  double penalties[kMostTiles * kTile];      // NOLINT(modernize-avoid-c-arrays)
  double event_weights[kMostTiles * kTile];  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace qrace::cuda
