#pragma once

#include <optional>

#include "worker/engines/cpu/winograd.hpp"
#include "worker/nn/architecture.hpp"

namespace qrace::cpu {

/// The matrix of a convolution, or of a dense layer, which is one whose only patch is its whole input. It works on a
/// chunk of events, and its sums are [event][position][unit].
///
/// The forward pass needs the matrix as [input][unit]. Passing a gradient on, or skipping its zeros, needs it by unit,
/// as [unit][input]. A layer that does either trains the second form, and copies it to the first after each step.
class Linear {
 public:
  struct Setting {
    Layout in;
    Layout sums;       ///< The positions to work out, which may be fewer than the layer has.
    double surviving;  ///< The share of them that pooling keeps.
    bool leads;        ///< Whether no earlier layer needs a gradient.
    int chunk;
  };

  Linear(const nn::Layer& layer, const Setting& setting);

  /// The floats of the matrix, with its padding.
  std::size_t size() const;
  /// Where the matrix has a unit's weight for its numbered input.
  std::size_t place(std::size_t unit, std::size_t input) const {
    return by_unit_ ? unit * width_ + matrix_rows_[input] / pitch_ : matrix_rows_[input] + unit;
  }

  /// To be called whenever the matrix has changed.
  void refresh(const float* matrix);

  void forward(const float* matrix, const float* bias, const float* in, int events, float* sums);

  struct Gradients {
    const float* sums;
    float* matrix;  ///< Added to.
    float* in;      ///< Overwritten; null if the layer leads.
  };
  void backward(const float* matrix, const float* in, int events, const Gradients& gradients);

 private:
  /// For each sum, in multiply-adds of vectors.
  double sparse_cost(double nonzero_share) const;
  void backward_dense(const float* matrix, const float* in, int rows, const Gradients& gradients);
  void backward_sparse(const float* matrix, const float* in, int rows, const Gradients& gradients);

  bool is_convolution_;
  int units_;
  int pitch_;      ///< The units, padded.
  int positions_;  ///< In one event.
  int in_stride_;
  // A patch is a few runs of neighbouring floats.
  int run_;     ///< The length of one, padded.
  Table runs_;  ///< Where each starts.
  int width_;   ///< The length of all.

  Table patches_;      ///< Where each row of the sums has its patch.
  Table sum_rows_;     ///< Where it is itself.
  Table inputs_;       ///< The real values of a patch.
  Table matrix_rows_;  ///< Their rows in the matrix as [input][unit].

  bool by_unit_ = true;  ///< All below serves only that form.
  Table unit_numbers_;
  Table unit_rows_;
  Table patch_vectors_;
  Table matrix_vectors_;
  Buffer transposed_;
  std::optional<Winograd> winograd_;
  // Room for the sparse backward pass.
  Buffer transposed_sums_;
  Table begins_;
  Buffer values_;
  Table labels_;
};

}  // namespace qrace::cpu
