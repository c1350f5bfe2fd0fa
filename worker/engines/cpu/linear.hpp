#pragma once

#include <optional>

#include "worker/engines/cpu/winograd.hpp"

namespace qrace::cpu {

/// The matrix of a convolution, or of a dense layer, which is one whose only patch is its whole input. It works on a
/// chunk of events, and its sums are [event][position][unit].
///
/// The forward pass needs the matrix as [input][unit]. Passing a gradient on, or skipping its zeros, needs it by unit,
/// as [unit][input]. A layer that does either trains the second form, and copies it to the first after each step.
/// Two kinds need no copy: one that takes both passes by Winograd's method, and a dense layer so narrow that its
/// vectors run across events and not across units.
class Linear {
 public:
  struct Setting {
    Layout in;
    Layout sums;       ///< The positions to work out, which may be fewer than the layer has.
    double surviving;  ///< The share of them that pooling keeps.
    bool leads;        ///< Whether no earlier layer needs a gradient.
    bool winograd_backward = false;
    int chunk = 1;
  };

  static bool winograd_pays_backward(const nn::Layer& layer, const Setting& setting);

  Linear(const nn::Layer& layer, const Setting& setting);

  /// The floats of the matrix, with its padding.
  std::size_t size() const;
  /// The same in the usual form. The size of a slice goes by this, and so a narrow layer rounds as any other.
  std::size_t cached_size() const { return is_narrow_ && leads_ ? inputs_.size() * pitch_ : size(); }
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
  /// Completes the gradient of the matrix, after the last `backward` of a step.
  void flush(float* at_matrix) {
    if (winograd_) winograd_->flush(at_matrix);
  }

 private:
  /// For each sum, in multiply-adds of vectors.
  double sparse_cost(double nonzero_share) const;
  bool narrow_pays() const;
  void forward_narrow(const float* matrix, const float* bias, const float* in, int events, float* sums);
  void backward_dense(const float* matrix, const float* in, int rows, const Gradients& gradients);
  void backward_sparse(const float* matrix, const float* in, int rows, const Gradients& gradients);

  bool is_convolution_;
  bool leads_;
  bool winograd_backward_;
  bool is_narrow_ = false;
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

  std::optional<Winograd> winograd_;

  bool by_unit_ = true;  ///< All below serves only that form.
  Table unit_numbers_;
  Table unit_rows_;
  Table patch_vectors_;
  Table matrix_vectors_;
  Buffer transposed_;  ///< The matrix; in a narrow layer, the inputs.
  Table input_rows_;   ///< Of those.
  Table narrow_rows_;  ///< Of the sums, by unit.
  // Room for the sparse backward pass, and for the sums of a narrow layer.
  Buffer transposed_sums_;
  Table begins_;
  Buffer values_;
  Table labels_;
};

}  // namespace qrace::cpu
