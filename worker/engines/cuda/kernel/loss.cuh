#pragma once

#include "worker/engines/cuda/kernel/block.cuh"
#include "worker/nn/penalty.hpp"

// The loss of a pass's events, a thread each. It is in doubles, as the file's units may be far from 1.
namespace qrace::cuda {

template <const Graph& kGraph>
struct Objective {
  static constexpr auto kLoss = data::Loss(kGraph.loss);
  static constexpr int kEvents = kGraph.tiles * kTile;

  /// One of the outputs of this thread's event.
  static INLINE float& output(Memory memory, int number) {
    return memory
        .at<kGraph.output.buffer>()[(thread() / kTile * kGraph.output.channels + number) * kTile + thread() % kTile];
  }

  /// Adds the first `count` events to the block's sums, and replaces the outputs by their gradient.
  static INLINE void add_penalties(Memory memory, int count) {
    if (thread() < count) {
      BlockState& state = block_state();
      const float* labels = memory.at<kGraph.labels>() + thread();
      const double weight = labels[kGraph.targets * kEvents];
      state.penalties[thread()] += weight * penalty_of(memory, labels, weight * state.run.inverse_penalty);
      state.event_weights[thread()] += weight;
    } else if (thread() < kEvents) {
      for (int i = 0; i < kGraph.outputs; ++i) output(memory, i) = 0;
    }
    __syncthreads();
  }

  struct Sums {
    double penalty = 0;
    double weight = 0;
  };

  /// Empties the block's sums. One thread calls it.
  static INLINE Sums take_sums() {
    BlockState& state = block_state();
    Sums sums;
    UNROLLED(i, kEvents) {
      sums = {sums.penalty + state.penalties[i], sums.weight + state.event_weights[i]};
      state.penalties[i] = state.event_weights[i] = 0;
    }
    return sums;
  }

  static INLINE double loss_of(Sums sums) { return nn::mean_loss(kLoss, sums.penalty, sums.weight * kGraph.targets); }

 private:
  static INLINE double penalty_of(Memory memory, const float* labels, double gain) {
    if constexpr (kLoss == data::Loss::cross_entropy) {
      const int label = int(labels[0]);
      float largest = output(memory, 0), total = 0;
      for (int i = 1; i < kGraph.outputs; ++i) largest = fmaxf(largest, output(memory, i));
      const float chosen = output(memory, label) - largest;
      for (int i = 0; i < kGraph.outputs; ++i) total += output(memory, i) = expf(output(memory, i) - largest);
      for (int i = 0; i < kGraph.outputs; ++i)
        output(memory, i) = rounded(float(gain) * (output(memory, i) / total - (i == label)));
      return logf(total) - chosen;
    } else {
      double total = 0;
      for (int i = 0; i < kGraph.outputs; ++i) {
        const OutputUnit unit = memory.at<kGraph.output_units, OutputUnit>()[i];
        const double label = labels[i * kEvents], target = kGraph.log_targets ? log(label) : label;
        const auto penalty = nn::penalty<double>(kLoss, unit.offset + double(unit.size) * output(memory, i), target);
        total += penalty.value;
        output(memory, i) = rounded(float(penalty.slope * unit.size * gain));
      }
      return total;
    }
  }
};

}  // namespace qrace::cuda
