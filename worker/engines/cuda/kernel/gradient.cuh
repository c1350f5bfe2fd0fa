#pragma once

#include "worker/engines/cuda/kernel/formulas.cuh"

// The gradient of a layer's parameters over a batch, and the optimiser's step. Every sum is added in a fixed order.
namespace qrace::cuda {

/// A warp's part of the gradient: some blocks of one panel, summed over every `splits`-th group of positions.
struct GradientTask {
  int panel, first_block, split;
};

/// The optimiser at one step. `parameters` points to the first of them in the workspace.
template <nn::UpdateRule kRule, int kParameterFloats>
struct Updater {
  nn::Step<Real> step;
  float factor;
  float* parameters;

  INLINE float update(float parameter, float gradient, float& first_moment, float& second_moment) const {
    Real value = parameter, first = first_moment, second = second_moment;
    update_weight<kRule, Real>(step, factor * gradient, value, first, second);
    first_moment = first.value;
    second_moment = second.value;
    return value.value;
  }

  INLINE void update_single(float& parameter, float gradient, int index) const {
    parameter =
        update(parameter, gradient, parameters[kParameterFloats + index], parameters[2 * kParameterFloats + index]);
  }

  INLINE void update_weights(float4& weights, float4 gradient, int index) const {
    constexpr bool kHasSecond = kRule != nn::UpdateRule::sgd;
    float4* moments = reinterpret_cast<float4*>(parameters + kParameterFloats + index);
    float4 first = moments[0], second = kHasSecond ? moments[kParameterFloats / 4] : float4{}, own = weights;
    UNROLLED(i, 4)
    part(own, i) = raised(update(lowered(part(own, i)), part(gradient, i), part(first, i), part(second, i)));
    weights = own;
    moments[0] = first;
    if (kHasSecond) moments[kParameterFloats / 4] = second;
  }
};

template <Op kOp, bool = kOp.has_weights()>
struct WeightGradient {
  INLINE void publish(Memory) {}
  INLINE void step(Memory, const auto&) {}
};

template <Op kOp>
struct WeightGradient<kOp, true> {
  static constexpr int kBlocks = kOp.gradient.task_blocks, kSplits = kOp.gradient.splits;
  static constexpr int kTasks = kOp.gradient_tasks(), kTurns = kOp.gradient_turns();
  static constexpr bool kInRegisters = kOp.gradient.in_registers;
  static constexpr int kQuads = kOp.weight_floats() / 4;

  float4 held[kInRegisters ? kTurns : 1][kInRegisters ? kBlocks : 1] = {};

  /// Calls `add(task, sums)` for each task of this warp, to add a pass's products to the sums of its blocks.
  template <class Add>
  INLINE void accumulate(Memory memory, bool starts_batch, Add add) {
    if constexpr (kInRegisters) {
      UNROLLED(turn, kTurns) if (has_task(turn)) add(task_at(turn), held[turn]);
    } else {
      NOT_UNROLLED for (int turn = 0; turn < kTurns && has_task(turn); ++turn) {
        const GradientTask task = task_at(turn);
        float4 sums[kBlocks] = {};
        UNROLLED(i, kBlocks) if (!starts_batch && has_block(task, i)) sums[i] = reordered(partial(memory, task, i));
        add(task, sums);
        UNROLLED(i, kBlocks) if (has_block(task, i)) partial(memory, task, i) = reordered(sums[i]);
      }
    }
  }

  /// Shows the other warps what they need for `step`, which comes after a barrier.
  INLINE void publish(Memory memory) {
    if constexpr (kInRegisters && kSplits > 1) {
      take_held([&](GradientTask task, int i, float4 gradient) { partial(memory, task, i) = gradient; });
    }
  }

  INLINE void step(Memory memory, const auto& updater) {
    const auto update = [&](int quad, float4 gradient) {
      updater.update_weights(memory.at<kOp.parameters, float4>()[quad], gradient, kOp.first_parameter + 4 * quad);
    };
    if constexpr (kInRegisters && kSplits == 1) {
      take_held([&](GradientTask task, int i, float4 gradient) { update(quad_of(task, i), gradient); });
    } else {
      _Pragma("unroll 2") for (int quad = thread(); quad < kQuads; quad += kThreads) {
        const float4* parts = memory.at<kOp.partial_gradients, float4>() + quad;
        float4 gradient = parts[0];
        UNROLLED(split, kSplits - 1) gradient = sum(gradient, parts[(split + 1) * kQuads]);
        update(quad, gradient);
      }
    }
  }

 private:
  static INLINE bool has_task(int turn) {
    return (turn + 1) * kWarps <= kTasks * kSplits || turn * kWarps + warp() < kTasks * kSplits;
  }

  static INLINE GradientTask task_at(int turn) {
    const unsigned number = turn * kWarps + warp(), task = kSplits == 1 ? number : number % kTasks;
    return {int(task % kOp.panels()), int(task / kOp.panels()) * kBlocks, kSplits == 1 ? 0 : int(number / kTasks)};
  }

  static INLINE bool has_block(GradientTask task, int i) {
    return kOp.panel_blocks() % kBlocks == 0 || task.first_block + i < kOp.panel_blocks();
  }

  static INLINE int quad_of(GradientTask task, int i) {
    return (task.panel * kOp.panel_blocks() + task.first_block + i) * 32 + block_slot(lane());
  }

  static INLINE float4& partial(Memory memory, GradientTask task, int i) {
    return memory.at<kOp.partial_gradients, float4>()[task.split * kQuads + quad_of(task, i)];
  }

  /// From the order of a product's sums to that of the weights, or back.
  static INLINE float4 reordered(float4 v) { return {v.x, v.z, v.y, v.w}; }

  template <class Take>
  INLINE void take_held(Take take) {
    UNROLLED(turn, kTurns) UNROLLED(i, kBlocks) {
      if (has_task(turn) && has_block(task_at(turn), i)) take(task_at(turn), i, reordered(held[turn][i]));
      held[turn][i] = {};
    }
  }
};

/// The step of the biases, slopes and gains.
template <Op kOp>
INLINE void step_channels(Memory memory, const auto& updater) {
  if constexpr (kOp.vectors() > 0) {
    constexpr int kChannels = kOp.out_channels(), kParts = kOp.channel_splits();
    for (int i = kThreads - 1 - thread(); i < kOp.vectors() * kChannels; i += kThreads) {
      const int vector = i / kChannels, channel = i % kChannels, index = kOp.vector_start(vector) + channel;
      float2* parts = memory.at<kOp.channel_sums, float2>() + vector * kChannels * kParts + channel;
      float gradient = 0;
      _Pragma("unroll 8") for (int split = 0; split < kParts; ++split) {
        gradient += parts[split * kChannels].x + parts[split * kChannels].y;
        parts[split * kChannels] = {0, 0};
      }
      if (channel < kOp.units)
        updater.update_single(memory.at<kOp.parameters>()[index], gradient, kOp.first_parameter + index);
    }
  }
}

}  // namespace qrace::cuda
