#pragma once

#include "worker/engines/cuda/kernel/formulas.cuh"

// What is done to single values: biases and activations going forward, and their gradients going back.
//
// The backward pass overwrites each activation by its gradient. Whoever writes that applies the derivative of an
// activation that never falls, from the value that it replaces. For the others, the layer's `channel_backward` does.
namespace qrace::cuda {

/// The bias and the activation of one channel.
template <Op kOp>
struct Channel {
  int number;
  float bias = 0;
  float slope = 0;
  float gain = 1;

  INLINE Channel(Memory memory, int channel) : number(channel) {
    if constexpr (kOp.has_bias) bias = memory.at<kOp.parameters>()[kOp.weight_floats() + channel];
    if constexpr (kOp.has_slopes) slope = memory.at<kOp.parameters>()[kOp.vector_start(kOp.has_bias) + channel];
    if constexpr (kOp.has_gains) gain = memory.at<kOp.parameters>()[kOp.vector_start(kOp.vectors() - 1) + channel];
  }

  INLINE float biased(float sum) const { return kOp.has_bias ? sum + bias : sum; }

  /// Padding stays zero, or the next layer would learn weights for it.
  INLINE float activate(float x) const {
    constexpr auto kKind = nn::Activation(kOp.activation);
    if (kKind == nn::Activation::sigmoid && number >= kOp.units) return 0;
    return activated<kKind, Real>(x, slope).value;
  }

  /// Finishes and stores neighbouring events of the position that starts at `row`. `Floats` has 1, 2 or 4 of them.
  template <Pass kPass, class Floats>
  INLINE void store(Memory memory, int row, int part_of_row, Floats values) const {
    constexpr int kCount = sizeof(Floats) / sizeof(float);
    const int index = (row + number) * (kTile / kCount) + part_of_row;
    UNROLLED(i, kCount) part(values, i) = biased(part(values, i));
    if constexpr (kPass == Pass::training && kOp.pre_activations.exists())
      memory.at<kOp.pre_activations, Floats>()[index] = values;
    if constexpr (!kOp.is_output) UNROLLED(i, kCount) part(values, i) = stored<kPass>(activate(part(values, i)));
    memory.at<kOp.out.buffer, Floats>()[index] = values;
  }
};

/// The two channels that a lane has of a panel's sums.
template <Op kOp>
struct PanelChannels {
  Channel<kOp> upper;
  Channel<kOp> lower;
  bool is_whole;

  INLINE PanelChannels(Memory memory, int panel)
      : upper(memory, 16 * panel + group()),
        lower(memory, 16 * panel + group() + 8),
        is_whole(is_whole_panel<kOp>(panel)) {}

  template <Pass kPass>
  INLINE void store(Memory memory, int row, float4 sums) const {
    upper.template store<kPass>(memory, row, member(), float2{sums.x, sums.y});
    if (is_whole) lower.template store<kPass>(memory, row, member(), float2{sums.z, sums.w});
  }
};

/// Hands on the gradient of neighbouring events of one row of an input. `Floats` has 1, 2 or 4 of them.
template <View kInput, GradientTarget kTarget, class Floats>
INLINE void write_gradient(Memory memory, int row, int part_of_row, Floats gradient) {
  constexpr int kCount = sizeof(Floats) / sizeof(float);
  const int index = row * (kTile / kCount) + part_of_row;
  if constexpr (kTarget.reads_side) {
    Floats earlier = memory.at<kTarget.side, Floats>()[index];
    UNROLLED(i, kCount) part(gradient, i) += part(earlier, i);
  }
  if constexpr (kTarget.writes_side) {
    memory.at<kTarget.side, Floats>()[index] = gradient;
  } else {
    Floats values = memory.at<kInput.buffer, Floats>()[index];
    UNROLLED(i, kCount) {
      part(values, i) = rounded(
          input_gradient<nn::Activation(kTarget.activation), Real>(part(gradient, i), 0.F, part(values, i), 0.F).value);
    }
    memory.at<kInput.buffer, Floats>()[index] = values;
  }
}

/// What a layer normalisation makes of an input, before its gain.
template <Op kOp>
INLINE float normalised(Memory memory, int event, float input) {
  const float2 statistics = memory.at<kOp.statistics, float2>()[event];
  return (input - statistics.x) * statistics.y;
}

/// Takes the gradient at `out` through an activation that needs its input, and adds up those of the channels'
/// parameters.
template <Op kOp>
INLINE void channel_backward(Memory memory) {
  constexpr int kHalves = 2 * kOp.out_channels(), kSplits = kOp.channel_splits(), kTasks = kHalves * kSplits;
  constexpr bool kActivates = kOp.pre_activations.exists();
  if constexpr (kActivates || kOp.has_bias) {
    // The last warps have the least to do in the products that follow.
    for (int task = kThreads - 1 - thread(); task < kTasks; task += kThreads) {
      const Channel<kOp> channel(memory, task % kHalves / 2);
      float bias_sum = 0, slope_sum = 0, gain_sum = 0;
      _Pragma("unroll 4") for (int position = task / kHalves; position < kOp.out.positions(); position += kSplits) {
        const int row = kOp.out.row_of(position) + channel.number;
        float4 gradient = event_quad(memory.at<kOp.out.buffer>(), row, task % 2);
        if constexpr (kActivates) {
          float4 x = event_quad(memory.at<kOp.pre_activations>(), row, task % 2);
          UNROLLED(i, 4) {
            float& own = part(gradient, i);
            slope_sum += slope_gradient<Real>(own, part(x, i)).value;
            own = rounded(input_gradient<nn::Activation(kOp.activation), Real>(
                              own, part(x, i), channel.activate(part(x, i)), channel.slope)
                              .value);
          }
          event_quad(memory.at<kOp.out.buffer>(), row, task % 2) = gradient;
        }
        if constexpr (kOp.has_gains) {
          float4 x = event_quad(memory.at<kOp.in.buffer>(), kOp.in.row_of(position) + channel.number, task % 2);
          const int first_event = position / kOp.in.size.count() * kTile + task % 2 * 4;
          UNROLLED(i, 4) gain_sum += part(gradient, i) * normalised<kOp>(memory, first_event + i, part(x, i));
        }
        bias_sum += (gradient.x + gradient.y) + (gradient.z + gradient.w);
      }
      if constexpr (kOp.has_bias) memory.at<kOp.channel_sums>()[task] += bias_sum;
      if constexpr (kOp.has_slopes) memory.at<kOp.channel_sums>()[kOp.has_bias * kTasks + task] += slope_sum;
      if constexpr (kOp.has_gains) memory.at<kOp.channel_sums>()[(kOp.vectors() - 1) * kTasks + task] += gain_sum;
    }
    if constexpr (kActivates) __syncthreads();
  }
}

}  // namespace qrace::cuda
