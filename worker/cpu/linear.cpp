#include "worker/cpu/linear.hpp"

#include <algorithm>

namespace qrace::cpu {
namespace {

/// The share of the gradient that may be other than zero, for a pass over those entries alone to be the faster.
constexpr double kSparseShare = 0.4;
/// In shorter patches, listing an entry costs more than multiplying by it.
constexpr std::size_t kLeastSparseVectors = 8;

}  // namespace

Linear::Linear(const Layer& layer, const Layout& in, const Layout& sums, bool leads, int chunk)
    : leads_(leads),
      is_convolution_(layer.kind == Layer::Kind::conv),
      units_(sums.shape.layers),
      pitch_(sums.pitch),
      positions_(sums.shape.height * sums.shape.width),
      in_stride_(in.stride()),
      run_(is_convolution_ ? layer.size * in.pitch : in_stride_),
      runs_(multiples(layer.size, in.row_pitch())),
      width_(layer.size * run_),
      patches_(nested(multiples(chunk, in_stride_), in.positions(sums.shape.height, sums.shape.width))),
      sum_rows_(multiples(patches_.size(), pitch_)) {
  const Table channels = multiples(in.shape.layers, 1);
  inputs_ = is_convolution_ ? nested(in.positions(layer.size, layer.size), channels) : in.features();
  if (leads_) {
    matrix_rows_ = multiples(inputs_.size(), pitch_);
    return;
  }
  matrix_rows_ = is_convolution_ ? nested(multiples(layer.size * layer.size, in.pitch), channels) : inputs_;
  for (auto& row : matrix_rows_) row *= pitch_;
  unit_numbers_ = multiples(units_, 1);
  unit_rows_ = multiples(pitch_, width_);
  const int lanes = kernels().lanes;
  patch_vectors_ = nested(runs_, multiples(run_ / lanes, lanes));
  matrix_vectors_ = multiples(width_ / lanes, lanes);
  patches_.resize(padded(patches_.size()));
  transposed_.resize(static_cast<std::size_t>(width_) * pitch_);
  if (is_convolution_ && Winograd::pays(layer.size, in, sums)) winograd_.emplace(layer.size, in, sums, chunk);
}

std::size_t Linear::size() const {
  return leads_ ? inputs_.size() * pitch_ : static_cast<std::size_t>(units_) * width_;
}

void Linear::refresh(const float* matrix) {
  if (!leads_) kernels().transpose(matrix, units_, width_, transposed_.data());
  if (winograd_) winograd_->refresh(transposed_.data());
}

void Linear::forward(const float* matrix, const float* bias, const float* in, int events, float* sums) {
  if (winograd_) return winograd_->forward(in, events, sums);
  kernels().multiply({.a = in,
                      .a_rows = Offsets(patches_).first(events * positions_),
                      .a_terms = inputs_,
                      .b = leads_ ? matrix : transposed_.data(),
                      .b_terms = matrix_rows_.data(),
                      .c = sums,
                      .c_rows = sum_rows_.data(),
                      .columns = pitch_,
                      .bias = bias});
}

void Linear::backward(const float* matrix, const float* in, int events, const Gradients& gradients) {
  const int rows = events * positions_;
  if (leads_) {
    return kernels().multiply({.a = in,
                               .a_rows = inputs_,
                               .a_terms = Offsets(patches_).first(rows),
                               .b = gradients.sums,
                               .b_terms = sum_rows_.data(),
                               .c = gradients.matrix,
                               .c_rows = matrix_rows_.data(),
                               .columns = pitch_,
                               .adds = true});
  }
  if (is_convolution_) std::fill_n(gradients.in, static_cast<std::size_t>(events) * in_stride_, 0.0F);
  const std::size_t size = static_cast<std::size_t>(rows) * pitch_;
  if (is_convolution_ && patch_vectors_.size() >= kLeastSparseVectors &&
      static_cast<double>(kernels().count_nonzeros(gradients.sums, size)) < kSparseShare * rows * units_) {
    backward_sparse(matrix, in, rows, gradients);
  } else {
    backward_dense(matrix, in, rows, gradients);
  }
}

void Linear::backward_dense(const float* matrix, const float* in, int rows, const Gradients& gradients) {
  const Offsets sum_rows = Offsets(sum_rows_).first(rows);
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    kernels().multiply({.a = gradients.sums,
                        .a_rows = unit_numbers_,
                        .a_terms = sum_rows,
                        .b = in + runs_[run],
                        .b_terms = patches_.data(),
                        .c = gradients.matrix + run * run_,
                        .c_rows = unit_rows_.data(),
                        .columns = run_,
                        .adds = true});
    kernels().multiply({.a = gradients.sums,
                        .a_rows = sum_rows,
                        .a_terms = unit_numbers_,
                        .b = matrix + run * run_,
                        .b_terms = unit_rows_.data(),
                        .c = gradients.in + runs_[run],
                        .c_rows = patches_.data(),
                        .columns = run_,
                        .adds = is_convolution_});
  }
}

void Linear::backward_sparse(const float* matrix, const float* in, int rows, const Gradients& gradients) {
  const std::size_t room = patches_.size() * pitch_;
  by_unit_.resize(room);
  values_.resize(room + kernels().lanes);
  labels_.resize(values_.size());
  begins_.resize(std::max(rows, units_) + 1);
  const Nonzeros list{begins_.data(), values_.data(), labels_.data()};

  kernels().list_nonzeros(gradients.sums, rows, pitch_, Offsets(unit_rows_).first(units_), list);
  kernels().multiply_sparse({.begins = Offsets(begins_).first(rows),
                             .values = list.values,
                             .b = matrix,
                             .b_terms = list.labels,
                             .b_vectors = matrix_vectors_,
                             .c = gradients.in,
                             .c_rows = patches_.data(),
                             .c_vectors = patch_vectors_.data()});

  kernels().transpose(gradients.sums, rows, pitch_, by_unit_.data());
  kernels().list_nonzeros(by_unit_.data(), units_, padded(rows), Offsets(patches_).first(rows), list);
  kernels().multiply_sparse({.begins = Offsets(begins_).first(units_),
                             .values = list.values,
                             .b = in,
                             .b_terms = list.labels,
                             .b_vectors = patch_vectors_,
                             .c = gradients.matrix,
                             .c_rows = unit_rows_.data(),
                             .c_vectors = matrix_vectors_.data()});
}

}  // namespace qrace::cpu
