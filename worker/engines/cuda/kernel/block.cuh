#pragma once

#include "worker/engines/cuda/kernel/intrinsics.cuh"
#include "worker/engines/cuda/kernel/run.hpp"

// A thread's place in its block, the block's memory, and the fragments that a warp loads from it and stores to it.
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define NOT_UNROLLED _Pragma("unroll 1")
#define INLINE __forceinline__

namespace qrace::cuda {

template <class T>
INLINE T* DevicePointer<T>::get() const {
  return static_cast<T*>(global_pointer(address));
}

INLINE BlockState& block_state() { return *reinterpret_cast<BlockState*>(shared_memory); }

/// The compiler cannot see that it adds nothing. It would otherwise work out every layer's addresses once, ahead of all
/// passes, and then spill them to make room for the gradients.
INLINE int thread() { return (threadIdx.x + block_state().zero) % kThreads; }
INLINE int warp() { return unsigned(thread()) / 32; }
INLINE int lane() { return thread() & 31; }
INLINE int group() { return unsigned(lane()) / 4; }  ///< PTX's groupID.
INLINE int member() { return thread() & 3; }         ///< PTX's threadID_in_group.

struct Memory {
  float* workspace;

  template <Buffer kBuffer, class T = float>
  INLINE T* at() const {
    return reinterpret_cast<T*>((kBuffer.shared ? reinterpret_cast<float*>(shared_memory) : workspace) +
                                kBuffer.offset);
  }
};

// Tensor cores drop the low 13 bits. A weight is stored half a step up, so that dropping rounds and nothing is lost.
INLINE float raised(float x) { return __uint_as_float(__float_as_uint(x) + kHalfTf32Step); }
INLINE float lowered(float x) { return __uint_as_float(__float_as_uint(x) - kHalfTf32Step); }
INLINE float truncated(float x) { return __uint_as_float(__float_as_uint(x) & ~(2 * kHalfTf32Step - 1)); }
INLINE float rounded(float x) { return truncated(raised(x)); }

template <class Function>
INLINE float4 each(float4 v, Function function) {
  return {function(v.x), function(v.y), function(v.z), function(v.w)};
}
INLINE float& part(float4& v, int i) { return i == 0 ? v.x : i == 1 ? v.y : i == 2 ? v.z : v.w; }
INLINE float& part(float& v, int) { return v; }
INLINE float& part(float2& v, int i) { return i == 0 ? v.x : v.y; }
INLINE float4 sum(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

/// Training multiplies in TF32. Scoring splits each factor in two, which gives nearly all the digits of a float.
enum class Pass { training, scoring };

template <Pass kPass>
INLINE float stored(float x) {
  return kPass == Pass::training ? rounded(x) : x;
}

template <Pass kPass>
INLINE void multiply(float4& c, float4 weights, float2 inputs) {
  if constexpr (kPass == Pass::scoring) {
    const auto rest = [](float x) { return x - truncated(x); };
    weights = each(weights, lowered);
    mma(c, each(weights, rest), inputs);
    mma(c, weights, {rest(inputs.x), rest(inputs.y)});
  }
  mma(c, weights, inputs);
}

/// A left factor whose parts were loaded in another order. The sum makes the compiler put them side by side once, and
/// not for each product.
INLINE float4 in_place(float4 factor) {
  return each(factor, [](float x) { return x + 0.F; });
}

/// This lane's two events of a row.
INLINE float2& event_pair(float* rows, int row) {
  return *reinterpret_cast<float2*>(rows + row * kTile + 2 * member());
}

/// Half a row.
INLINE float4& event_quad(float* rows, int row, int half) {
  return *reinterpret_cast<float4*>(rows + row * kTile + 4 * half);
}

/// 8 rows as the right factor of a product with a block of weights.
INLINE float2 input_fragment(const float* rows, int row) {
  return {rows[(row + block_input(2 * member())) * kTile + group()],
          rows[(row + block_input(2 * member() + 1)) * kTile + group()]};
}

/// A panel's rows as the left factor of a product that sums over events. The last panel may have only 8.
INLINE float4 panel_fragment(float* rows, int row, bool is_whole) {
  const float2 upper = event_pair(rows, row + group());
  const float2 lower = is_whole ? event_pair(rows, row + group() + 8) : float2{0, 0};
  return in_place({upper.x, lower.x, upper.y, lower.y});
}

template <Op kOp>
INLINE bool is_whole_panel(int panel) {
  return kOp.out_channels() % 16 == 0 || panel < kOp.panels() - 1;
}

template <Op kOp>
INLINE float4 weight_fragment(Memory memory, int panel, int block) {
  return memory.at<kOp.parameters, float4>()[(panel * kOp.panel_blocks() + block) * 32 + block_slot(lane())];
}

/// A division of the block among the events of a pass: each thread serves one event of one tile.
template <int kTiles>
struct EventThreads {
  static constexpr int kEvents = kTiles * kTile;
  /// The threads that serve one event.
  static constexpr int kSharers = kThreads / kEvents;

  static INLINE int tile() { return warp() % kTiles; }
  static INLINE int event() { return tile() * kTile + lane() % kTile; }
  static INLINE int sharer() { return warp() / kTiles * 4 + lane() / kTile; }
};

struct Line {
  int tile, z, y;
};

template <View kView>
INLINE Line line_at(unsigned line) {
  constexpr unsigned kLines = kView.size.lines(), kHeight = kView.size.height;
  const unsigned within = kView.tiles == 1 ? line : line % kLines;
  const bool is_flat = kView.size.depth == 1;
  return {kView.tiles == 1 ? 0 : int(line / kLines), is_flat ? 0 : int(within / kHeight),
          int(is_flat ? within : within % kHeight)};
}

template <View kView>
INLINE int row_at(Line line, int x = 0) {
  return line.tile * kView.tile_rows + ((line.z * kView.size.height + line.y) * kView.size.width + x) * kView.channels;
}

INLINE bool is_below(int index, int size) { return unsigned(index) < unsigned(size); }

/// Finds the line of inputs that the numbered line of the kernel reads for the line `out`. False if it is padding.
template <Op kOp>
INLINE bool find_input_line(Line out, int kernel_line, Line& in) {
  const int kz = kOp.kernel.depth == 1 ? 0 : kernel_line / kOp.kernel.height;
  in = {out.tile, out.z * kOp.stride.depth - kOp.padding.depth + kz,
        out.y * kOp.stride.height - kOp.padding.height + kernel_line - kz * kOp.kernel.height};
  return (kOp.padding.depth == 0 || is_below(in.z, kOp.in.size.depth)) &&
         (kOp.padding.height == 0 || is_below(in.y, kOp.in.size.height));
}

/// The reverse along one axis: the output whose tap reads `in`. False if there is none.
INLINE bool find_output(int in, int tap, int stride, int padding, int size, int& out) {
  const int offset = in + padding - tap;
  out = int(unsigned(offset) / stride);
  return offset >= 0 && out * stride == offset && out < size;
}

template <Op kOp>
INLINE bool find_output_line(Line in, int kernel_line, Line& out) {
  const int kz = kOp.kernel.depth == 1 ? 0 : kernel_line / kOp.kernel.height;
  out.tile = in.tile;
  return find_output(in.z, kz, kOp.stride.depth, kOp.padding.depth, kOp.out.size.depth, out.z) &&
         find_output(in.y, kernel_line - kz * kOp.kernel.height, kOp.stride.height, kOp.padding.height,
                     kOp.out.size.height, out.y);
}

}  // namespace qrace::cuda
