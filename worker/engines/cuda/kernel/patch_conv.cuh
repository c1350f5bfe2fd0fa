#pragma once

#include "worker/engines/cuda/kernel/activation.cuh"
#include "worker/engines/cuda/kernel/gradient.cuh"

// The first convolution. Cells have too few channels to fill a block, so a whole patch is its inputs. The max pooling
// that follows is part of it, and the large map before the pooling is never stored. Its padding is stored in `in`.
namespace qrace::cuda {

template <Op kOp>
struct PatchConv {
  static constexpr int kPanels = kOp.panels(), kBlocks = kOp.panel_blocks(), kPool = kOp.pool;
  static constexpr int kPatch = kOp.kernel.count() * kOp.in.channels;
  /// The rows from one position of the convolution to the next, along a line and across lines.
  static constexpr int kRight = kOp.stride.width * kOp.in.channels;
  static constexpr int kDown = kOp.stride.height * kOp.in.size.width * kOp.in.channels;
  /// Each lane keeps the winners of its four values in one word.
  static constexpr int kWinnerBits = kPool == 2 ? 2 : 4;

  template <Pass kPass>
  static INLINE void forward(Memory memory) {
    constexpr int kSplits = kPanels < kWarps ? kWarps / kPanels : 1;
    constexpr unsigned kChunks = ceil_div(kOp.out.size.width, kOp.chunk);
    NOT_UNROLLED for (int task = warp(); task < kPanels * kSplits; task += kWarps) {
      const int panel = task % kPanels;
      const PanelChannels<kOp> channels(memory, panel);
      const Filter filter(memory, panel);
      NOT_UNROLLED for (unsigned number = task / kPanels; number < kOp.out.lines() * kChunks; number += kSplits) {
        const Line line = line_at<kOp.out>(number / kChunks);
        const int first = number % kChunks * kOp.chunk;
        if constexpr (kPool > 1) {
          const int row = row_at<kOp.out>(line, first);
          channels.template store<kPass>(memory, row,
                                         pooled<kPass>(memory, filter, channels, corner_of(line, first), number));
        } else {
          float4 sums[kOp.chunk] = {};
          const int count = kOp.out.size.width % kOp.chunk == 0 ? kOp.chunk : kOp.out.size.width - first;
          filter.template apply<kPass>(memory, corner_of(line, first), count, sums);
          UNROLLED(x, kOp.chunk)
          if (x < count) channels.template store<kPass>(memory, row_at<kOp.out>(line, first + x), sums[x]);
        }
      }
    }
    __syncthreads();
  }

  static INLINE void backward(Memory memory, WeightGradient<kOp>& gradient, bool starts_batch) {
    channel_backward<kOp>(memory);
    gradient.accumulate(memory, starts_batch,
                        [&](GradientTask task, auto& sums) { add_weight_gradient(memory, task, sums); });
    __syncthreads();
  }

 private:
  /// The rows from a patch's corner to its numbered input. Past the patch it is 0, where weights are 0 too.
  static INLINE int offset_of(unsigned input) {
    constexpr unsigned kRun = kOp.kernel.width * kOp.in.channels, kHeight = kOp.kernel.height;
    const unsigned line = input / kRun,
                   lines = kOp.kernel.depth == 1 ? line : line / kHeight * kOp.in.size.height + line % kHeight;
    return input < kPatch ? lines * kOp.in.size.width * kOp.in.channels + input % kRun : 0;
  }

  static INLINE int corner_of(Line out, int x) {
    return row_at<kOp.in>({out.tile, out.z * kOp.stride.depth, out.y * kPool * kOp.stride.height}) + x * kPool * kRight;
  }

  static INLINE unsigned read_winners(Memory memory, int index) {
    return kWinnerBits == 2 ? memory.at<kOp.winners, unsigned char>()[index]
                            : memory.at<kOp.winners, unsigned short>()[index];
  }

  /// One panel's weights. A small patch's stay in registers.
  struct Filter {
    static constexpr bool kIsHeld = kBlocks <= 4;

    struct Block {
      float4 weights;
      int first, second;  ///< Where this lane's two inputs are, in floats from the patch's corner.
    };

    int panel;
    Block held[kIsHeld ? kBlocks : 1];

    INLINE Filter(Memory memory, int own_panel) : panel(own_panel) {
      if constexpr (kIsHeld) UNROLLED(block, kBlocks) held[block] = load(memory, block);
    }

    INLINE Block load(Memory memory, int block) const {
      const auto place = [&](int column) { return offset_of(8 * block + block_input(column)) * kTile + group(); };
      return {weight_fragment<kOp>(memory, panel, block), place(2 * member()), place(2 * member() + 1)};
    }

    /// For `count` neighbours along a line, in each of some lines.
    template <Pass kPass, int kSums, int kWidth = kSums>
    INLINE void apply(Memory memory, int corner, int count, float4 (&sums)[kSums]) const {
      const auto add = [&](const Block& block) {
        UNROLLED(i, kSums) {
          const int x = i % kWidth < count ? i % kWidth : 0;
          const float* patch = memory.at<kOp.in.buffer>() + (corner + i / kWidth * kDown + x * kRight) * kTile;
          multiply<kPass>(sums[i], block.weights, {patch[block.first], patch[block.second]});
        }
      };
      if constexpr (kIsHeld) {
        UNROLLED(block, kBlocks) add(held[block]);
      } else {
        _Pragma("unroll 2") for (int block = 0; block < kBlocks; ++block) add(load(memory, block));
      }
    }
  };

  /// The sums that win a window. Where the activation may fall, the largest sum need not win.
  template <Pass kPass>
  static INLINE float4 pooled(Memory memory, const Filter& filter, const PanelChannels<kOp>& channels, int corner,
                              int position) {
    constexpr int kLines = kPool == 2 ? 2 : 1, kSums = kLines * kPool;
    float4 best_sums = {}, best = {};
    unsigned winners[4] = {};
    UNROLLED(turn, kPool / kLines) {
      float4 sums[kSums] = {};
      filter.template apply<kPass, kSums, kPool>(memory, corner + turn * kDown, kPool, sums);
      UNROLLED(j, kSums) UNROLLED(i, 4) {
        const Channel<kOp>& channel = i < 2 ? channels.upper : channels.lower;
        const float own = part(sums[j], i),
                    value = kOp.pre_activations.exists() ? channel.activate(channel.biased(own)) : own;
        if (const int cell = turn * kSums + j; cell == 0 || value > part(best, i)) {
          part(best, i) = value;
          part(best_sums, i) = own;
          winners[i] = cell << (i * kWinnerBits);
        }
      }
    }
    if constexpr (kPass == Pass::training) {
      const int index = (position * kPanels + filter.panel) * 32 + lane();
      const unsigned word = winners[0] | winners[1] | winners[2] | winners[3];
      if constexpr (kWinnerBits == 2) {
        memory.at<kOp.winners, unsigned char>()[index] = word;
      } else {
        memory.at<kOp.winners, unsigned short>()[index] = word;
      }
    }
    return best_sums;
  }

  static INLINE void add_weight_gradient(Memory memory, GradientTask task, float4 (&sums)[kOp.gradient.task_blocks]) {
    constexpr int kOwnBlocks = kOp.gradient.task_blocks;
    constexpr unsigned kWidth = kOp.out.size.width;
    int offsets[kOwnBlocks];
    UNROLLED(i, kOwnBlocks) offsets[i] = offset_of(8 * (task.first_block + i) + block_input(group()));
    _Pragma("unroll 2") for (unsigned position = task.split; position < kOp.out.positions();
                             position += kOp.gradient.splits) {
      const Line line = line_at<kOp.out>(position / kWidth);
      const int corner = corner_of(line, position % kWidth);
      const float4 gradient =
          panel_fragment(memory.at<kOp.out.buffer>(), row_at<kOp.out>(line, position % kWidth) + 16 * task.panel,
                         is_whole_panel<kOp>(task.panel));
      unsigned winners = 0;
      if constexpr (kPool > 1) winners = read_winners(memory, (position * kPanels + task.panel) * 32 + lane());
      UNROLLED(cell, kPool * kPool) {
        const auto if_won = [&](int i, float value) {
          const unsigned mask = ((1U << kWinnerBits) - 1) << (i * kWinnerBits);
          return (winners & mask) == unsigned(cell) << (i * kWinnerBits) ? value : 0;
        };
        const float4 own{if_won(0, gradient.x), if_won(2, gradient.y), if_won(1, gradient.z), if_won(3, gradient.w)};
        const int row = corner + cell / kPool * kDown + cell % kPool * kRight;
        UNROLLED(i, kOwnBlocks) mma(sums[i], own, event_pair(memory.at<kOp.in.buffer>(), row + offsets[i]));
      }
    }
    // The weights past the patch must stay 0.
    UNROLLED(i, kOwnBlocks) UNROLLED(j, 4) {
      if (8 * (task.first_block + i) + block_input(2 * member() + j % 2) >= kPatch) part(sums[i], j) = 0;
    }
  }
};

}  // namespace qrace::cuda
