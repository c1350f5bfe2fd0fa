#pragma once

#include "worker/engines/cuda/kernel/activation.cuh"
#include "worker/engines/cuda/kernel/gradient.cuh"

// Convolutions and dense layers. A warp takes a chunk of a line of positions, and so loads each input once for all
// columns of the kernel, and each weight once for all positions.
namespace qrace::cuda {

template <Op kOp>
struct Conv {
  static constexpr int kPanels = kOp.panels(), kInBlocks = kOp.in_blocks(), kColumns = kOp.kernel.width;
  static constexpr int kStride = kOp.stride.width, kPadding = kOp.padding.width;
  static constexpr int kInWidth = kOp.in.size.width, kOutWidth = kOp.out.size.width;

  /// The inputs that a chunk of outputs reads.
  static constexpr int span_of(int chunk) { return (chunk - 1) * kStride + kColumns; }

  template <int kChunk>
  static INLINE bool has_input(int x) {
    return (kPadding == 0 && kOutWidth % kChunk == 0) || is_below(x, kInWidth);
  }

  template <int kChunk>
  static INLINE bool has_output(int x) {
    return kOutWidth % kChunk == 0 || x < kOutWidth;
  }

  /// The first position of a chunk, from its number.
  struct Start {
    Line line;
    int x;
  };

  template <View kView, int kChunk>
  static INLINE Start start_of(unsigned number) {
    constexpr unsigned kChunks = ceil_div(kView.size.width, kChunk);
    return {line_at<kView>(number / kChunks), int(number % kChunks) * kChunk};
  }

  template <Pass kPass>
  static INLINE void forward(Memory memory) {
    constexpr int kChunk = kOp.chunk, kSplits = kOp.splits;
    constexpr unsigned kTasks = kPanels * kOp.out.lines() * ceil_div(kOutWidth, kChunk);
    NOT_UNROLLED for (unsigned number = warp(); number < kTasks * kSplits; number += kWarps) {
      const unsigned task = kSplits == 1 ? number : number % kTasks;
      const Start start = start_of<kOp.out, kChunk>(task / kPanels);
      float4 sums[kChunk] = {};
      add_products<kPass>(memory, task % kPanels, start, kSplits == 1 ? 0 : number / kTasks, sums);
      if constexpr (kSplits == 1) {
        const PanelChannels<kOp> channels(memory, task % kPanels);
        UNROLLED(x, kChunk) if (has_output<kChunk>(start.x + x)) {
          channels.template store<kPass>(memory, row_at<kOp.out>(start.line, start.x + x), sums[x]);
        }
      } else {
        UNROLLED(x, kChunk) memory.at<kOp.partial_sums, float4>()[(number * kChunk + x) * 32 + lane()] = sums[x];
      }
    }
    __syncthreads();
    if constexpr (kSplits > 1) {
      NOT_UNROLLED for (unsigned number = warp(); number < kTasks * kChunk; number += kWarps) {
        const float4* parts = memory.at<kOp.partial_sums, float4>() + number * 32 + lane();
        float4 total = parts[0];
        UNROLLED(split, kSplits - 1) total = sum(total, parts[(split + 1) * kTasks * kChunk * 32]);
        const Start start = start_of<kOp.out, kChunk>(number / kChunk / kPanels);
        if (const int x = start.x + number % kChunk; has_output<kChunk>(x)) {
          const PanelChannels<kOp> channels(memory, number / kChunk % kPanels);
          channels.template store<kPass>(memory, row_at<kOp.out>(start.line, x), total);
        }
      }
      __syncthreads();
    }
  }

  static INLINE void backward(Memory memory, WeightGradient<kOp>& gradient, bool starts_batch) {
    channel_backward<kOp>(memory);
    gradient.accumulate(memory, starts_batch,
                        [&](GradientTask task, auto& sums) { add_weight_gradient(memory, task, sums); });
    __syncthreads();
    if constexpr (kOp.in_gradient.channels > 0) {
      constexpr unsigned kPairs = ceil_div(kOp.in_gradient.channels, 16);
      constexpr unsigned kTasks = kPairs * kOp.in.lines() * ceil_div(kInWidth, kOp.backward_chunk);
      NOT_UNROLLED for (unsigned task = warp(); task < kTasks; task += kWarps) {
        write_input_gradient(memory, task % kPairs, start_of<kOp.in, kOp.backward_chunk>(task / kPairs));
      }
      __syncthreads();
    }
  }

 private:
  template <Pass kPass>
  static INLINE void add_products(Memory memory, int panel, Start start, int split, float4 (&sums)[kOp.chunk]) {
    constexpr int kChunk = kOp.chunk, kSpan = span_of(kChunk), kTurns = ceil_div(kInBlocks, kOp.splits);
    constexpr int kUnroll = kPass == Pass::scoring ? 1 : ceil_div(48, kChunk * kColumns + 4);
    const int first = start.x * kStride - kPadding;
    NOT_UNROLLED for (int kernel_line = 0; kernel_line < kOp.kernel.lines(); ++kernel_line) {
      Line line;
      if (!find_input_line<kOp>(start.line, kernel_line, line)) continue;
      const int row = row_at<kOp.in>(line, first);
#pragma unroll kUnroll
      for (int turn = 0; turn < kTurns; ++turn) {
        const int block = turn * kOp.splits + split;
        if (kInBlocks % kOp.splits != 0 && block >= kInBlocks) continue;
        float2 inputs[kSpan] = {};
        UNROLLED(x, kSpan) if (has_input<kChunk>(first + x)) {
          inputs[x] = input_fragment(memory.at<kOp.in.buffer>(), row + x * kOp.in.channels + 8 * block);
        }
        UNROLLED(column, kColumns) {
          const float4 weights =
              weight_fragment<kOp>(memory, panel, (kernel_line * kInBlocks + block) * kColumns + column);
          UNROLLED(x, kChunk) multiply<kPass>(sums[x], weights, inputs[x * kStride + column]);
        }
      }
    }
  }

  static INLINE void add_weight_gradient(Memory memory, GradientTask task, float4 (&sums)[kOp.gradient.task_blocks]) {
    constexpr int kChunk = kOp.gradient.chunk, kStrips = kOp.gradient.task_blocks / kColumns;
    constexpr int kAllStrips = kOp.kernel.lines() * kInBlocks;
    NOT_UNROLLED for (int number = task.split; number < kOp.out.lines() * ceil_div(kOutWidth, kChunk);
                      number += kOp.gradient.splits) {
      const Start start = start_of<kOp.out, kChunk>(number);
      float4 outputs[kChunk] = {};
      UNROLLED(x, kChunk) if (has_output<kChunk>(start.x + x)) {
        outputs[x] =
            panel_fragment(memory.at<kOp.out.buffer>(), row_at<kOp.out>(start.line, start.x + x) + 16 * task.panel,
                           is_whole_panel<kOp>(task.panel));
      }
      const int first = start.x * kStride - kPadding;
      // A strip is the blocks of one line of the kernel and 8 channels.
      UNROLLED(i, kStrips) {
        const unsigned strip = task.first_block / kColumns + i;
        const unsigned kernel_line = kOp.kernel.lines() == 1 ? 0 : strip / kInBlocks;
        Line line;
        if ((kAllStrips % kStrips != 0 && strip >= kAllStrips) || !find_input_line<kOp>(start.line, kernel_line, line))
          continue;
        const int row = row_at<kOp.in>(line, first) + 8 * (strip - kernel_line * kInBlocks) + block_input(group());
        UNROLLED(x, span_of(kChunk)) {
          float2 inputs{0, 0};
          if (has_input<kChunk>(first + x)) inputs = event_pair(memory.at<kOp.in.buffer>(), row + x * kOp.in.channels);
          UNROLLED(column, kColumns)
          if (x >= column && (x - column) % kStride == 0 && (x - column) / kStride < kChunk) {
            mma(sums[i * kColumns + column], outputs[(x - column) / kStride], inputs);
          }
        }
      }
    }
  }

  /// For 16 channels of a chunk of inputs. A lane reads weights that another lane holds going forward: those of two
  /// inputs, which become its two rows, and of two outputs, which become its two columns.
  static INLINE void write_input_gradient(Memory memory, int pair, Start start) {
    constexpr int kChunk = kOp.backward_chunk;
    // The outputs that the chunk feeds, from the one at which it starts. A chunk is whole strides, or a whole line.
    constexpr int kBefore = kColumns > kPadding ? (kColumns - 1 - kPadding) / kStride : 0;
    constexpr int kSpan = kBefore + (kChunk - 1 + kPadding) / kStride + 1;
    constexpr bool kIsWholeLine = kChunk >= kInWidth;
    const int first = kIsWholeLine ? -kBefore : start.x / kStride - kBefore;
    const int own_block = 2 * pair + group() / 4,
              block = kInBlocks % 2 == 0 || own_block < kInBlocks ? own_block : 2 * pair;
    const float* gradients = memory.at<kOp.out.buffer>() + member() * kTile + group();

    float4 sums[kChunk] = {};
    NOT_UNROLLED for (int kernel_line = 0; kernel_line < kOp.kernel.lines(); ++kernel_line) {
      Line line;
      if (!find_output_line<kOp>(start.line, kernel_line, line)) continue;
      const float4* weights = memory.at<kOp.parameters, float4>() + (kernel_line * kInBlocks + block) * kColumns * 32 +
                              block_slot(4 * member() + group() % 4);
      _Pragma("unroll 2") for (int panel = 0; panel < kPanels; ++panel) UNROLLED(half, kOp.units > 4 ? 2 : 1) {
        float2 outputs[kSpan] = {};
        UNROLLED(x, kSpan) if (is_below(first + x, kOutWidth)) {
          const float* own = gradients + (row_at<kOp.out>(line, first + x) + 16 * panel + 4 * half) * kTile;
          outputs[x] = {own[0], is_whole_panel<kOp>(panel) ? own[8 * kTile] : 0};
        }
        UNROLLED(column, kColumns) {
          const float4 w = weights[(panel * kOp.panel_blocks() + column) * 32 + 16 * half];
          const float4 transposed = in_place({w.x, w.z, w.y, w.w});
          UNROLLED(x, kChunk) {
            const int offset = x + kPadding - column + kBefore * kStride;
            if (offset < 0 || offset % kStride != 0 || (kIsWholeLine && !is_below(first + offset / kStride, kOutWidth)))
              continue;
            mma(sums[x], transposed, outputs[offset / kStride]);
          }
        }
      }
    }

    if (kOp.in_gradient.channels % 16 != 0 && 8 * own_block >= kOp.in_gradient.channels) return;
    const int channel = 8 * own_block + block_input(2 * (group() % 4));
    UNROLLED(x, kChunk) if (kInWidth % kChunk == 0 || start.x + x < kInWidth) UNROLLED(i, 2) {
      write_gradient<kOp.in, kOp.in_gradient>(memory, row_at<kOp.in>(start.line, start.x + x) + (channel ^ i), member(),
                                              float2{part(sums[x], 2 * i), part(sums[x], 2 * i + 1)});
    }
  }
};

}  // namespace qrace::cuda
