#pragma once

#include "worker/engines/cuda/kernel/activation.cuh"
#include "worker/nn/noise.hpp"

// Dropout, and the sum that ends a residual block. A thread takes half a row.
namespace qrace::cuda {

template <Op kOp>
struct Pointwise {
  template <Pass kPass>
  static INLINE void forward(Memory memory) {
    for_each_half_row([&](int position, int channel, int half) {
      float4 values = event_quad(memory.at<kOp.in.buffer>(), kOp.in.row_of(position) + channel, half);
      if constexpr (kOp.kind == add_op) {
        values =
            sum(values, event_quad(memory.at<kOp.shortcut.buffer>(), kOp.shortcut.row_of(position) + channel, half));
      } else if constexpr (kPass == Pass::training) {
        values = dropped(values, position, channel, half);
      }
      Channel<kOp>(memory, channel).template store<kPass>(memory, kOp.out.row_of(position), half, values);
    });
  }

  static INLINE void backward(Memory memory) {
    channel_backward<kOp>(memory);
    for_each_half_row([&](int position, int channel, int half) {
      float4 gradient = event_quad(memory.at<kOp.out.buffer>(), kOp.out.row_of(position) + channel, half);
      if constexpr (kOp.kind == dropout_op) gradient = dropped(gradient, position, channel, half);
      if constexpr (kOp.shortcut_gradient.channels > 0) {
        write_gradient<kOp.shortcut, kOp.shortcut_gradient>(memory, kOp.shortcut.row_of(position) + channel, half,
                                                            gradient);
      }
      if constexpr (kOp.in_gradient.channels > 0) {
        write_gradient<kOp.in, kOp.in_gradient>(memory, kOp.in.row_of(position) + channel, half, gradient);
      }
    });
  }

 private:
  template <class Visit>
  static INLINE void for_each_half_row(Visit visit) {
    constexpr unsigned kHalves = 2 * kOp.out_channels();
    _Pragma("unroll 2") for (unsigned task = thread(); task < kOp.out.positions() * kHalves; task += kThreads) {
      visit(task / kHalves, task % kHalves / 2, task % 2);
    }
    __syncthreads();
  }

  static INLINE float4 dropped(float4 values, unsigned position, int channel, int half) {
    constexpr unsigned kPositions = kOp.out.size.count();
    const float rate = __uint_as_float(kOp.rate_bits);
    const unsigned* keys = block_state().event_keys + position / kPositions * kTile + 4 * half;
    UNROLLED(i, 4) {
      const unsigned draw =
          nn::dropout_draw(nn::layer_key(keys[i], kOp.layer), position % kPositions * kOp.units + channel);
      part(values, i) *= draw >= nn::dropout_threshold(rate) ? nn::dropout_gain(rate) : 0;
    }
    return values;
  }
};

}  // namespace qrace::cuda
