#pragma once

#include "worker/engines/cpu/layout.hpp"

namespace qrace::cpu {

/// A convolution by Winograd's minimal filtering. A tile of 6 × 6 inputs and the kernel are each taken to 36
/// frequencies, multiplied there, and the product is taken back. That gives 4 × 4 sums of a 3 × 3 kernel for a quarter
/// of the multiplications, or 2 × 2 sums of a 5 × 5 kernel for about a third, and costs a digit of precision. Along the
/// depth it convolves directly. Its arguments are laid out as Linear's, and its matrices are [input][unit].
class Winograd {
 public:
  /// The cost of its forward pass, as a share of the direct method's; infinite where it does not apply.
  static double cost(const nn::Layer& layer, const Layout& in, const Layout& sums);

  /// `matrix_rows` are the places of the inputs in a matrix.
  Winograd(const nn::Layer& layer, const Layout& in, const Layout& sums, int chunk, Offsets matrix_rows);

  void refresh(const float* matrix);
  void forward(const float* in, const float* bias, int events, float* sums);
  /// Adds to `at_inputs`, unless that is null. It holds the gradient of the matrix back, in frequencies.
  void backward(const float* in, const float* at_sums, int events, float* at_inputs);
  /// Adds that gradient to `at_matrix`.
  void flush(float* at_matrix);

 private:
  /// Squares of vectors in an array.
  struct Squares {
    Table starts;
    std::vector<Extent> extents;
    int row_step = 0;
    int column_step = 0;

    Tiles view(int first = 0) const {
      return {&starts[first], extents.empty() ? nullptr : &extents[first], row_step, column_step};
    }
  };

  /// Tiles whose frequencies fit in the second-level cache together.
  struct Block {
    int first;
    int tiles;
  };

  static Squares cover(const Layout& layout, const nn::Grid& tiles, int step, int side, int chunk);
  static Squares spectra(std::size_t count, int step, int frequency_step);
  std::vector<Block> blocks(int events) const;
  Offsets rows_of(const Table& rows, Block block) const { return Offsets(rows).first(block.tiles * depth_); }
  void transform_inputs(const float* in, Block block);
  void backward(const float* in, const float* at_sums, Block block, float* at_inputs);
  void refresh_by_unit();
  void pass_gradient_on(std::ptrdiff_t frequency, Block block);

  int kernel_;
  int depth_size_;
  int channels_;   ///< Of the input.
  int in_pitch_;   ///< Those, padded as the input has them.
  int pitch_;      ///< The units, padded.
  int in_width_;   ///< The floats of one column of the input, with all its depth.
  int sum_width_;  ///< The same for the sums.
  int tiles_;      ///< In one event.
  int block_tiles_;
  int depth_;    ///< Of the sums. A product has a row for each tile and depth.
  Table terms_;  ///< The inputs of one row.
  Table in_rows_;
  Table sum_rows_;
  Table units_;
  Table unit_rows_;
  Squares in_tiles_;
  Squares sum_tiles_;
  Squares kernel_tiles_;
  Squares in_spectra_;
  Squares sum_spectra_;
  Squares kernel_spectra_;
  // The backward pass uses the first two for their gradients too.
  Buffer in_frequencies_;
  Buffer sum_frequencies_;
  Buffer kernel_frequencies_;
  Buffer kernel_gradient_;
  Buffer by_unit_;  ///< The kernel's frequencies as [frequency][depth][unit][channel].
  bool by_unit_is_stale_ = true;
  bool holds_gradient_ = false;
};

}  // namespace qrace::cpu
