#pragma once

#include "worker/engines/torch/device_dataset.hpp"
#include "worker/engines/torch/layers.hpp"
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
  const at::Tensor& weights() const { return parameters_.weights; }
  /// Each member's weighted penalties, summed over the steps since these were zeroed.
  const at::Tensor& penalties() const { return penalties_; }

  /// `events` is [member][event].
  std::vector<Trace> forward(const at::Tensor& events) const;
  /// One step, given the gradient at the outputs. `steps` is [member][field of Step].
  void descend(const std::vector<Trace>& traces, const at::Tensor& gradient, nn::UpdateRule rule,
               const at::Tensor& steps) const;
  /// One step down the data's loss.
  void train(const at::Tensor& events, nn::UpdateRule rule, const at::Tensor& steps) const;

  /// Keeps the numbered members, in new tensors.
  void keep(const at::Tensor& members);

 private:
  at::Tensor loss_gradient(const at::Tensor& outputs, const at::Tensor& events) const;

  const DeviceDataset& dataset_;
  nn::Architecture architecture_;
  Parameters parameters_;
  // These three are [member][1][column][offset, size].
  at::Tensor cell_units_;
  at::Tensor extra_units_;
  at::Tensor output_units_;
  at::Tensor typical_penalties_;
  at::Tensor penalties_;
};

}  // namespace qrace::libtorch
