#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "worker/nn/activation.hpp"
#include "worker/nn/optimizer.hpp"

// The vector code, of which Highway builds one copy an instruction set. Kernels know nothing of networks: tables of
// offsets tell them where their operands are, so one product serves convolutions and dense layers, in both directions.
// Unless it says otherwise, a kernel works on whole vectors. They need no alignment, but are faster with it.
namespace qrace::cpu {

/// Distances in floats.
using Offsets = std::span<const std::int32_t>;

/// c[c_rows[r] + j] = Σₜ a[a_rows[r] + a_terms[t]] × b[b_terms[t] + j], for all j below `columns`.
struct Product {
  const float* a;
  Offsets a_rows;
  Offsets a_terms;
  const float* b;
  const std::int32_t* b_terms;
  float* c;
  const std::int32_t* c_rows;
  int columns;
  bool adds = false;            ///< Whether to add to `c`. Its rows may then overlap.
  const float* bias = nullptr;  ///< Added to every row.
};

/// c[c_rows[r] + c_vectors[v]] += Σₑ values[e] × b[b_terms[e] + b_vectors[v]], for e from begins[r] up to begins[r +
/// 1]. Each v stands for one vector.
struct SparseProduct {
  Offsets begins;  ///< One a row; the total follows them.
  const float* values;
  const float* b;
  const std::int32_t* b_terms;
  Offsets b_vectors;
  float* c;
  const std::int32_t* c_rows;
  const std::int32_t* c_vectors;
};

/// The entries of a matrix that are not zero, row by row. The arrays need room for one vector more than the matrix.
struct Nonzeros {
  std::int32_t* begins;  ///< One a row, and the total.
  float* values;
  std::int32_t* labels;  ///< That of each value's column.
};

/// The side of Winograd's tile of inputs, and of its frequencies.
inline constexpr int kTileSide = 6;

/// The changes of basis in Winograd's method: five to frequencies, and five from them. Gradients go the other way.
enum class Basis {
  from_inputs,
  from_kernel3,
  from_kernel5,
  from_sums4,
  from_sums2,
  to_inputs,  ///< This and the next two add to what is there.
  to_kernel3,
  to_kernel5,
  to_sums4,
  to_sums2
};

/// The part of a tile that lies within its grid. The rest reads as zero, and is not written.
struct Extent {
  int rows;
  int columns;
};

struct Tiles {
  const std::int32_t* starts;
  const Extent* extents;  ///< Only of inputs and sums.
  int row_step;
  int column_step;
};

struct Transform {
  Basis basis;
  int tiles;
  int pitch;  ///< The channels, padded; each is transformed alone.
  const float* from;
  Tiles from_tiles;
  float* to;
  Tiles to_tiles;
};

/// Activation and pooling in one pass. A window of one value pools nothing.
struct Pooling {
  nn::Activation activation;
  int pitch;       ///< The channels, padded.
  Offsets starts;  ///< Where each window starts in an event of the source.
  Offsets window;  ///< Its values, from there.
  int source_stride;
  int out_stride;
  bool tiles;           ///< Whether the windows cover each value of the source exactly once.
  const float* slopes;  ///< PReLU's.
  // These three are [event][window][channel], and the last two are for the backward pass.
  float* out;
  float* kept;    ///< What the derivative needs of the value that won; under an average, of each value of the window.
  float* places;  ///< The winner's number in the window.
};

struct PoolingGradients {
  const float* out;
  float* source;  ///< Overwritten.
  float* biases;  ///< Added to, as is the next; null where there are none.
  float* slopes;
};

/// Rows of channels, each channel less a number of its own.
struct Centred {
  const float* values;
  const float* means;
  int rows;
  int pitch;
};

/// The weights of a network, with their gradient and the optimiser's state.
struct Parameters {
  float* weights;
  float* gradient;
  float* first_moment;
  float* second_moment;
  std::size_t size;
};

struct Kernels {
  const char* instruction_set;
  int lanes;  ///< Floats a vector.

  void (*multiply)(const Product& product);
  void (*multiply_sparse)(const SparseProduct& product);
  /// Lists the first `labels.size()` columns of `rows` rows that are `pitch` apart. `labels` needs padding to a vector.
  void (*list_nonzeros)(const float* matrix, int rows, int pitch, Offsets labels, const Nonzeros& list);
  std::size_t (*count_nonzeros)(const float* values, std::size_t size);
  /// From [rows][columns] to [columns][rows, padded with zeros].
  void (*transpose)(const float* from, int rows, int columns, float* to);
  void (*transform)(const Transform& transform);

  /// to = (from − offsets) × gains, for any size.
  void (*rescale)(const float* from, const float* offsets, const float* gains, std::size_t size, float* to);
  void (*pool)(const Pooling& pooling, const float* source, int events);
  void (*unpool)(const Pooling& pooling, const PoolingGradients& gradients, int events);
  /// Steps down `factor` times the gradient, and clears that.
  void (*update)(nn::UpdateRule rule, const nn::Step<float>& step, float factor, const Parameters& parameters);

  /// Adds each channel's sum of (other − other_means) to `sums`, and that of its products with x to `products`.
  void (*correlate)(const Centred& x, const float* other, const float* other_means, float* sums, float* products);
  /// to = factors × x + constants + own_factors × to, with one of each a channel. The last may be null.
  void (*map_channels)(const Centred& x, const float* factors, const float* constants, const float* own_factors,
                       float* to);
  /// Of any count; the array is padded.
  float (*total)(const float* values, int count);
  /// Activation and average pooling, and their backward pass.
  void (*average)(const Pooling& pooling, const float* source, int events);
  void (*spread)(const Pooling& pooling, const PoolingGradients& gradients, int events);
  /// Dropout for one event, of any size. `key` is the layer's, and `indices` are those of the values in their grid.
  void (*drop)(std::uint32_t key, float rate, Offsets indices, const float* from, float* to);
  void (*add)(const float* a, const float* b, std::size_t size, float* to);
  void (*scale_cells)(nn::CellScaling scaling, float log_offset, float* cells, std::size_t size);
};

/// Those of instruction_set().
const Kernels& kernels();

}  // namespace qrace::cpu
