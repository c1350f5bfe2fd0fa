#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "worker/nn/architecture.hpp"
#include "worker/nn/optimizer.hpp"

// The graph of a cohort in LibTorch's operators, on any device. The first axis of every tensor counts members, so a
// product is a `bmm`, and no operator mixes two members. Values are [member][event][flattened features], and weights
// [member][weight]. Autograd takes the backward pass. No operator waits for the device, so a step can be recorded.
namespace qrace::libtorch {

/// The inputs of a pass, scaled.
struct Inputs {
  at::Tensor cells;
  at::Tensor extras;  ///< May be undefined if no layer appends any.
  bool trains = false;
  at::Tensor keys;  ///< [member][event], as 64-bit integers; only for training with dropout.
};

/// A forward pass, with what autograd needs to take it back.
struct Pass {
  at::Tensor outputs;
  std::vector<at::Tensor> parts;  ///< Of the weights, in their order.
};

at::Tensor scaled_cells(const nn::Architecture& architecture, const at::Tensor& cells);

/// Training changes `statistics` in place.
Pass forward(const nn::Architecture& architecture, const at::Tensor& weights, const at::Tensor& statistics,
             const Inputs& inputs);

/// The gradient of the weights, from that of the outputs.
at::Tensor backward(const Pass& pass, const at::Tensor& gradient);

/// The weights of a cohort, with the optimiser's state.
struct Parameters {
  at::Tensor weights;
  at::Tensor first_moment;
  at::Tensor second_moment;
};

/// Changes the parameters in place. `steps` is [member][field of Step].
void update(nn::UpdateRule rule, const at::Tensor& steps, const at::Tensor& gradient, const Parameters& parameters);

/// The memory that a step takes at its peak, estimated from the sizes of its tensors.
struct Footprint {
  std::size_t bytes_a_member = 0;
  std::size_t bytes_an_event = 0;
  std::size_t widest = 0;  ///< The values of one event in the largest tensor.
};
Footprint footprint(const nn::Architecture& architecture);

}  // namespace qrace::libtorch
