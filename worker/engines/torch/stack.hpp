#pragma once

#include "worker/engines/torch/device_dataset.hpp"
#include "worker/engines/torch/layers.hpp"
#include "worker/nn/loss.hpp"
#include "worker/nn/network.hpp"

namespace qrace::libtorch {

/// The networks of a cohort on their processor. The first axis of each tensor counts members.
///
/// A copy shares the tensors, and no const method waits for the device or changes anything but their values. So a step
/// that a copy takes can be recorded. All methods belong within `DeviceDataset::submit`.
class Stack {
 public:
  /// Not within `submit`.
  Stack(std::span<const nn::Network> networks, const DeviceDataset& dataset);

  std::int64_t members() const { return parameters_.weights.size(0); }
  const nn::Architecture& architecture() const { return architecture_; }
  /// As Network::weights.
  at::Tensor weights(std::int64_t member) const;
  /// Each member's weighted penalties, summed over the steps since these were zeroed.
  const at::Tensor& penalties() const { return penalties_; }

  /// Predicts. `events` is [member][event].
  Pass forward(const at::Tensor& events) const;
  /// One step, given the gradient at the outputs. `steps` is [member][field of Step].
  void descend(const Pass& pass, const at::Tensor& gradient, nn::UpdateRule rule, const at::Tensor& steps) const;

  /// What changes from one step of a training to the next.
  struct Batch {
    at::Tensor events;
    at::Tensor keys;  ///< As `events`, but of 64 bits; undefined unless the network is noisy.
    at::Tensor steps;
  };
  void train(const Batch& batch, nn::Objective objective, nn::UpdateRule rule) const;

  /// Keeps the numbered members, in new tensors.
  void keep(const at::Tensor& members);

 private:
  void list_symmetries();
  /// Augmented, if there are `keys`.
  Inputs inputs(const at::Tensor& events, const at::Tensor& keys) const;
  at::Tensor loss_gradient(nn::Objective objective, const at::Tensor& outputs, const at::Tensor& events) const;

  const DeviceDataset& dataset_;
  nn::Architecture architecture_;
  Parameters parameters_;
  at::Tensor statistics_;
  // Under augmentation, for each key modulo nn::kSymmetries: where each cell and each extra comes from, and its sign.
  at::Tensor cell_sources_;
  at::Tensor extra_sources_;
  at::Tensor extra_signs_;
  // These three are [member][1][column][offset, size].
  at::Tensor cell_units_;
  at::Tensor extra_units_;
  at::Tensor output_units_;
  at::Tensor typical_penalties_;
  at::Tensor penalties_;
};

}  // namespace qrace::libtorch
