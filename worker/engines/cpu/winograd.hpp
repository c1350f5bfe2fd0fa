#pragma once

#include "worker/engines/cpu/layout.hpp"

namespace qrace::cpu {

/// The forward pass of a convolution by Winograd's minimal filtering. A tile of 6 × 6 inputs and the kernel are each
/// taken to 36 frequencies, multiplied there, and the product is taken back. That gives 4 × 4 sums of a 3 × 3 kernel
/// for a quarter of the multiplications, or 2 × 2 sums of a 5 × 5 kernel for about a third, and costs a digit of
/// precision. Its arguments are laid out as Linear's.
class Winograd {
 public:
  /// Whether it saves more than its transforms cost.
  static bool pays(int kernel, const Layout& in, const Layout& sums);

  Winograd(int kernel, const Layout& in, const Layout& sums, int chunk);

  /// `matrix` is Linear's, as [input][unit].
  void refresh(const float* matrix);
  void forward(const float* in, int events, float* sums);

 private:
  /// Squares of vectors in an array.
  struct Squares {
    Table starts;
    std::vector<Extent> extents;
    int row_step = 0;
    int column_step = 0;

    Tiles view() const { return {starts.data(), extents.empty() ? nullptr : extents.data(), row_step, column_step}; }
  };

  static Squares cover(const Layout& layout, data::Shape tiles, int step, int side, int chunk);
  static Squares spectra(std::size_t count, int step, int frequency_step);

  int kernel_;
  int in_pitch_;
  int pitch_;
  int tiles_;  ///< In one event.
  Table channels_;
  Squares in_tiles_;
  Squares sum_tiles_;
  Squares kernel_tiles_;
  Squares in_spectra_;
  Squares sum_spectra_;
  Squares kernel_spectra_;
  Buffer in_frequencies_;
  Buffer sum_frequencies_;
  Buffer kernel_frequencies_;
};

}  // namespace qrace::cpu
