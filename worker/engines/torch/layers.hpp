#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "worker/nn/architecture.hpp"
#include "worker/nn/optimizer.hpp"

// The layers of a cohort in LibTorch's operators, on any device. The first axis of every tensor counts members, so a
// product is a `bmm`, and no operator mixes two members. Values are [member][event][flattened features], and weights
// [member][weight]. The backward pass is written out, which keeps every step a fixed list of operators.
namespace qrace::libtorch {

/// What a layer's backward pass needs of its forward pass.
struct Trace {
  at::Tensor in;    ///< For a convolution, its patches.
  at::Tensor sums;  ///< Before the activation.
  at::Tensor out;
  at::Tensor places;  ///< Of the winners of a pooling.
};

/// A trace for each layer, and a last one whose `out` is the outputs.
/// `extras` is [member][event][column], and may be undefined if no layer appends any.
std::vector<Trace> forward(const nn::Architecture& architecture, const at::Tensor& weights, at::Tensor values,
                           const at::Tensor& extras);

/// The gradient of the weights, from that of the outputs.
at::Tensor backward(const nn::Architecture& architecture, const at::Tensor& weights, const std::vector<Trace>& traces,
                    at::Tensor gradient);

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
