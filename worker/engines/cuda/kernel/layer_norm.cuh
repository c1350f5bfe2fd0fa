#pragma once

#include "worker/engines/cuda/kernel/activation.cuh"

// Layer normalisation. A thread takes some rows of one event.
namespace qrace::cuda {

template <Op kOp>
struct LayerNorm {
  using Threads = EventThreads<kOp.in.tiles>;
  static constexpr int kChannels = kOp.out_channels(), kRows = kOp.in.size.count() * kChannels;
  static constexpr float kShare = 1.F / (kOp.in.size.count() * kOp.units);

  template <Pass kPass>
  static INLINE void forward(Memory memory) {
    const float mean = event_means(memory, [&](int row) { return float2{own<kOp.in>(memory, row), 0}; }).x;
    const float variance = event_means(memory, [&](int row) {
                             const float deviation = own<kOp.in>(memory, row) - mean;
                             return float2{deviation * deviation, 0};
                           }).x;
    const float scale = 1 / sqrtf(variance + float(nn::kNormEpsilon));
    if (Threads::sharer() == 0) memory.at<kOp.statistics, float2>()[Threads::event()] = {mean, scale};
    for (int row = Threads::sharer(); row < kRows; row += Threads::kSharers) {
      const Channel<kOp> channel(memory, row % kChannels);
      channel.template store<kPass>(memory, Threads::tile() * kOp.out.tile_rows + row - channel.number, lane() % kTile,
                                    channel.gain * (own<kOp.in>(memory, row) - mean) * scale);
    }
    __syncthreads();
  }

  static INLINE void backward(Memory memory) {
    channel_backward<kOp>(memory);
    if constexpr (kOp.in_gradient.channels > 0) {
      const auto gradient_of = [&](int row) {
        return Channel<kOp>(memory, row % kChannels).gain * own<kOp.out>(memory, row);
      };
      const auto input_of = [&](int row) {
        return normalised<kOp>(memory, Threads::event(), own<kOp.in>(memory, row));
      };
      const float2 means =
          event_means(memory, [&](int row) { return float2{gradient_of(row), gradient_of(row) * input_of(row)}; });
      const float scale = memory.at<kOp.statistics, float2>()[Threads::event()].y;
      for (int row = Threads::sharer(); row < kRows; row += Threads::kSharers) {
        const float gradient = is_real(row) ? scale * (gradient_of(row) - means.x - input_of(row) * means.y) : 0;
        write_gradient<kOp.in, kOp.in_gradient>(memory, Threads::tile() * kOp.in.tile_rows + row, lane() % kTile,
                                                gradient);
      }
    }
    __syncthreads();
  }

 private:
  static INLINE bool is_real(int row) { return kOp.units == kChannels || row % kChannels < kOp.units; }

  template <View kView>
  static INLINE float own(Memory memory, int row) {
    return memory.at<kView.buffer>()[(Threads::tile() * kView.tile_rows + row) * kTile + lane() % kTile];
  }

  /// The means of two quantities over the values of this thread's event.
  template <class Terms>
  static INLINE float2 event_means(Memory memory, Terms terms_of) {
    float2* parts = memory.at<kOp.partial_sums, float2>() + Threads::event();
    float2 total{0, 0};
    const auto add = [&](float2 terms) { total = {total.x + terms.x, total.y + terms.y}; };
    for (int row = Threads::sharer(); row < kRows; row += Threads::kSharers) {
      if (is_real(row)) add(terms_of(row));
    }
    parts[Threads::sharer() * Threads::kEvents] = total;
    __syncthreads();
    total = {0, 0};
    _Pragma("unroll 8") for (int i = 0; i < min(Threads::kSharers, kRows); ++i) add(parts[i * Threads::kEvents]);
    __syncthreads();
    return {kShare * total.x, kShare * total.y};
  }
};

}  // namespace qrace::cuda
