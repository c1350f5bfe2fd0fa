#pragma once

#include "worker/engines/cuda/kernel/conv.cuh"
#include "worker/engines/cuda/kernel/layer_norm.cuh"
#include "worker/engines/cuda/kernel/loader.cuh"
#include "worker/engines/cuda/kernel/patch_conv.cuh"
#include "worker/engines/cuda/kernel/pointwise.cuh"
#include "worker/engines/cuda/kernel/pool.cuh"

namespace qrace::cuda {

/// The operations of a graph from the numbered one on, with this thread's share of their gradients.
template <const Graph& kGraph, int kIndex = 0, bool = kIndex == kGraph.op_count>
struct Network {
  static constexpr Op kOp = kGraph.ops[kIndex];
  using Rest = Network<kGraph, kIndex + 1>;

  WeightGradient<kOp> gradient;
  Rest rest;

  template <Pass kPass>
  static INLINE void load_extras(Memory memory, const Tables& tables, Event event) {
    if constexpr (kOp.kind == append_op) Loader<kGraph>::template load_extras<kPass, kOp>(memory, tables, event);
    Rest::template load_extras<kPass>(memory, tables, event);
  }

  template <Pass kPass>
  static INLINE void forward(Memory memory) {
    if constexpr (kOp.kind == patch_conv_op) PatchConv<kOp>::template forward<kPass>(memory);
    if constexpr (kOp.kind == conv_op) Conv<kOp>::template forward<kPass>(memory);
    if constexpr (kOp.kind == max_pool_op || kOp.kind == mean_pool_op) Pool<kOp>::template forward<kPass>(memory);
    if constexpr (kOp.kind == layer_norm_op) LayerNorm<kOp>::template forward<kPass>(memory);
    if constexpr (kOp.kind == dropout_op || kOp.kind == add_op) Pointwise<kOp>::template forward<kPass>(memory);
    Rest::template forward<kPass>(memory);
  }

  INLINE void backward(Memory memory, bool starts_batch) {
    rest.backward(memory, starts_batch);
    if constexpr (kOp.kind == patch_conv_op) PatchConv<kOp>::backward(memory, gradient, starts_batch);
    if constexpr (kOp.kind == conv_op) Conv<kOp>::backward(memory, gradient, starts_batch);
    if constexpr (kOp.kind == max_pool_op || kOp.kind == mean_pool_op) Pool<kOp>::backward(memory);
    if constexpr (kOp.kind == layer_norm_op) LayerNorm<kOp>::backward(memory);
    if constexpr (kOp.kind == dropout_op || kOp.kind == add_op) Pointwise<kOp>::backward(memory);
  }

  INLINE void publish(Memory memory) {
    gradient.publish(memory);
    rest.publish(memory);
  }

  INLINE void step(Memory memory, const auto& updater) {
    gradient.step(memory, updater);
    step_channels<kOp>(memory, updater);
    rest.step(memory, updater);
  }

  /// Calls `visit(parameter, index)` for this thread's share of the parameters, where the layers read them.
  static INLINE void for_each_parameter(Memory memory, const auto& visit) {
    constexpr int kCount = kOp.parameter_floats(), kFirst = kOp.first_parameter;
    if constexpr (kCount > 0) {
      for (int i = thread(); i < kCount; i += kThreads) visit(memory.at<kOp.parameters>()[i], kFirst + i);
    }
    Rest::for_each_parameter(memory, visit);
  }

  static INLINE void clear_channel_sums(Memory memory) {
    if constexpr (kOp.vectors() > 0) {
      for (int i = thread(); i < kOp.channel_sum_floats(); i += kThreads) memory.at<kOp.channel_sums>()[i] = 0;
    }
    Rest::clear_channel_sums(memory);
  }
};

template <const Graph& kGraph, int kIndex>
struct Network<kGraph, kIndex, true> {
  template <Pass>
  static INLINE void load_extras(Memory, const Tables&, Event) {}
  template <Pass>
  static INLINE void forward(Memory) {}
  INLINE void backward(Memory, bool) {}
  INLINE void publish(Memory) {}
  INLINE void step(Memory, const auto&) {}
  static INLINE void for_each_parameter(Memory, const auto&) {}
  static INLINE void clear_channel_sums(Memory) {}
};

}  // namespace qrace::cuda
