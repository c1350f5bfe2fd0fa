#pragma once

#include "worker/engines/cuda/kernel/activation.cuh"

// Pooling, whose windows may overlap. A thread takes half a row: four events of one channel at one position.
namespace qrace::cuda {

template <Op kOp>
struct Pool {
  static constexpr bool kIsMax = kOp.kind == max_pool_op;
  static constexpr unsigned kHalves = 2 * kOp.in.channels;
  static constexpr int kColumns = kOp.kernel.width;
  static constexpr int kUnrolledLines = kOp.kernel.count() <= 16 ? kOp.kernel.lines() : 1;

  template <Pass kPass>
  static INLINE void forward(Memory memory) {
    NOT_UNROLLED for (unsigned task = thread(); task < kOp.out.positions() * kHalves; task += kThreads) {
      const int channel = task % kHalves / 2, x = task / kHalves % kOp.out.size.width;
      const Line out = line_at<kOp.out>(task / kHalves / kOp.out.size.width);
      float4 result = {};
      unsigned winners[4] = {};
#pragma unroll kUnrolledLines
      for (int kernel_line = 0; kernel_line < kOp.kernel.lines(); ++kernel_line) {
        Line in;
        find_input_line<kOp>(out, kernel_line, in);
        UNROLLED(column, kColumns) {
          float4 values = event_quad(memory.at<kOp.in.buffer>(),
                                     row_at<kOp.in>(in, x * kOp.stride.width + column) + channel, task % 2);
          const int cell = kernel_line * kColumns + column;
          if constexpr (kIsMax) {
            UNROLLED(i, 4) if (cell == 0 || part(values, i) > part(result, i)) {
              part(result, i) = part(values, i);
              winners[i] = cell << 8 * i;
            }
          } else {
            result = sum(result, values);
          }
        }
      }
      if constexpr (!kIsMax)
        result = each(result, [](float total) { return stored<kPass>(total * (1.F / kOp.kernel.count())); });
      event_quad(memory.at<kOp.out.buffer>(), row_at<kOp.out>(out, x) + channel, task % 2) = result;
      if constexpr (kPass == Pass::training && kOp.winners.exists()) {
        memory.at<kOp.winners, unsigned>()[task] = winners[0] | winners[1] | winners[2] | winners[3];
      }
    }
    __syncthreads();
  }

  /// Each input gathers from the windows that cover it.
  static INLINE void backward(Memory memory) {
    if constexpr (kOp.in_gradient.channels > 0) {
      _Pragma("unroll 2") for (unsigned task = thread(); task < kOp.in.positions() * kHalves; task += kThreads) {
        const int x = task / kHalves % kOp.in.size.width;
        const Line in = line_at<kOp.in>(task / kHalves / kOp.in.size.width);
        write_gradient<kOp.in, kOp.in_gradient>(memory, row_at<kOp.in>(in, x) + task % kHalves / 2, task % 2,
                                                gather(memory, in, x, task % kHalves));
      }
      __syncthreads();
    }
  }

 private:
  /// Calls `visit(output, tap)` for each window along one axis that covers `in`.
  template <int kSize, int kStride, int kOutputs, class Visit>
  static INLINE void for_each_window(unsigned in, Visit visit) {
    UNROLLED(back, ceil_div(kSize, kStride)) {
      const int out = int(in / kStride) - back, tap = in % kStride + back * kStride;
      if (is_below(out, kOutputs) && tap < kSize) visit(out, tap);
    }
  }

  static INLINE float4 gather(Memory memory, Line in, int in_x, int half_row) {
    constexpr Extent kKernel = kOp.kernel, kStride = kOp.stride, kSize = kOp.out.size;
    float4 total = {};
    for_each_window<kKernel.depth, kStride.depth, kSize.depth>(in.z, [&](int z, int kz) {
      for_each_window<kOp.kernel.height, kOp.stride.height, kOp.out.size.height>(in.y, [&](int y, int ky) {
        for_each_window<kColumns, kOp.stride.width, kOp.out.size.width>(in_x, [&](int x, int kx) {
          float4 gradient =
              event_quad(memory.at<kOp.out.buffer>(), row_at<kOp.out>({in.tile, z, y}, x) + half_row / 2, half_row % 2);
          if constexpr (kIsMax) {
            const int position =
                ((in.tile * kOp.out.size.depth + z) * kOp.out.size.height + y) * kOp.out.size.width + x;
            const unsigned cell = (kz * kOp.kernel.height + ky) * kColumns + kx;
            const unsigned misses =
                memory.at<kOp.winners, unsigned>()[position * kHalves + half_row] ^ (cell * 0x01010101U);
            UNROLLED(i, 4) if ((misses & (0xffU << 8 * i)) == 0) part(total, i) += part(gradient, i);
          } else {
            total = sum(total, each(gradient, [](float own) { return own * (1.F / kOp.kernel.count()); }));
          }
        });
      });
    });
    return total;
  }
};

}  // namespace qrace::cuda
