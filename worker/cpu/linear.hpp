#pragma once

#include <optional>

#include "worker/cpu/winograd.hpp"
#include "worker/network/architecture.hpp"

namespace qrace::cpu {

/// The matrix of a convolution, or of a dense layer, which is one whose only patch is its whole input. It works on a
/// chunk of events, and its sums are [event][position][unit].
///
/// The forward pass needs the matrix as [input][unit], and the backward pass as [unit][input]. So the second form is
/// trained and the first is a copy, except in the leading layer, which passes no gradient on and has only the first.
class Linear {
 public:
  /// `sums` has the positions to work out, which may be fewer than the layer has.
  Linear(const Layer& layer, const Layout& in, const Layout& sums, bool leads, int chunk);

  /// The floats of the matrix, with its padding.
  std::size_t size() const;
  /// Where the matrix has a unit's weight for its numbered input.
  std::size_t place(std::size_t unit, std::size_t input) const {
    return leads_ ? matrix_rows_[input] + unit : unit * width_ + matrix_rows_[input] / pitch_;
  }

  /// To be called whenever the matrix has changed.
  void refresh(const float* matrix);

  void forward(const float* matrix, const float* bias, const float* in, int events, float* sums);

  struct Gradients {
    const float* sums;
    float* matrix;  ///< Added to.
    float* in;      ///< Overwritten, unless the layer leads.
  };
  void backward(const float* matrix, const float* in, int events, const Gradients& gradients);

 private:
  void backward_dense(const float* matrix, const float* in, int rows, const Gradients& gradients);
  void backward_sparse(const float* matrix, const float* in, int rows, const Gradients& gradients);

  bool leads_;
  bool is_convolution_;
  int units_;
  int pitch_;      ///< The units, padded.
  int positions_;  ///< In one event.
  int in_stride_;
  int run_;     ///< A patch is a few runs of this many neighbouring floats,
  Table runs_;  ///< which start here,
  int width_;   ///< and has this many in all.

  Table patches_;      ///< Where each row of the sums has its patch.
  Table sum_rows_;     ///< Where it is itself.
  Table inputs_;       ///< The real values of a patch,
  Table matrix_rows_;  ///< and their rows in the matrix as [input][unit].
  Table unit_numbers_;
  Table unit_rows_;  ///< In the matrix as [unit][input].
  Table patch_vectors_;
  Table matrix_vectors_;
  Buffer transposed_;
  std::optional<Winograd> winograd_;

  // For the sparse backward pass.
  Buffer by_unit_;
  Table begins_;
  Buffer values_;
  Table labels_;
};

}  // namespace qrace::cpu
