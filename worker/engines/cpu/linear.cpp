#include "worker/engines/cpu/linear.hpp"

#include <algorithm>

namespace qrace::cpu {
namespace {

// What skipping zeros costs, in multiply-adds of vectors.
constexpr double kListingAVector = 15;
constexpr double kLeastForAnEntry = 12;
constexpr double kVectorOfAnEntry = 2;

}  // namespace

Linear::Linear(const nn::Layer& layer, const Setting& setting)
    : is_convolution_(layer.kind == nn::Layer::Kind::conv),
      units_(setting.sums.shape.channels),
      pitch_(setting.sums.pitch),
      positions_(setting.sums.shape.height * setting.sums.shape.width),
      in_stride_(setting.in.stride()),
      run_(is_convolution_ ? padded(layer.size * setting.in.pitch) : in_stride_),
      runs_(multiples(layer.size, setting.in.row_pitch())),
      width_(layer.size * run_) {
  const auto& [in, sums, surviving, leads, chunk] = setting;
  patches_ = nested(multiples(chunk, in_stride_), in.positions(sums.shape.height, sums.shape.width));
  sum_rows_ = multiples(patches_.size(), pitch_);
  const Table in_run = nested(multiples(layer.size, in.pitch), multiples(in.shape.channels, 1));
  inputs_ = is_convolution_ ? nested(runs_, in_run) : in.features();
  if (is_convolution_ && Winograd::pays(layer.size, in, sums)) winograd_.emplace(layer.size, in, sums, chunk);

  const int lanes = kernels().lanes;
  const double cost_by_input = static_cast<double>(inputs_.size()) * pitch_ / lanes / units_;
  by_unit_ = !leads || winograd_ || (is_convolution_ && sparse_cost(surviving) < cost_by_input);
  if (!by_unit_) {
    matrix_rows_ = multiples(inputs_.size(), pitch_);
    return;
  }
  matrix_rows_ = is_convolution_ ? nested(multiples(layer.size, run_), in_run) : inputs_;
  for (auto& row : matrix_rows_) row *= pitch_;
  unit_numbers_ = multiples(units_, 1);
  unit_rows_ = multiples(pitch_, width_);
  patch_vectors_ = nested(runs_, multiples(run_ / lanes, lanes));
  matrix_vectors_ = multiples(width_ / lanes, lanes);
  patches_.resize(padded(patches_.size()));
  transposed_.resize(static_cast<std::size_t>(width_) * pitch_);
}

double Linear::sparse_cost(double nonzero_share) const {
  const double lanes = kernels().lanes;
  return kListingAVector / lanes + nonzero_share * std::max(kLeastForAnEntry, kVectorOfAnEntry * width_ / lanes);
}

std::size_t Linear::size() const {
  return by_unit_ ? static_cast<std::size_t>(units_) * width_ : inputs_.size() * pitch_;
}

void Linear::refresh(const float* matrix) {
  if (by_unit_) kernels().transpose(matrix, units_, width_, transposed_.data());
  if (winograd_) winograd_->refresh(transposed_.data());
}

void Linear::forward(const float* matrix, const float* bias, const float* in, int events, float* sums) {
  if (winograd_) return winograd_->forward(in, events, sums);
  kernels().multiply({.a = in,
                      .a_rows = Offsets(patches_).first(events * positions_),
                      .a_terms = inputs_,
                      .b = by_unit_ ? transposed_.data() : matrix,
                      .b_terms = matrix_rows_.data(),
                      .c = sums,
                      .c_rows = sum_rows_.data(),
                      .columns = pitch_,
                      .bias = bias});
}

void Linear::backward(const float* matrix, const float* in, int events, const Gradients& gradients) {
  const int rows = events * positions_;
  if (!by_unit_) {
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
  if (is_convolution_ && gradients.in) std::fill_n(gradients.in, static_cast<std::size_t>(events) * in_stride_, 0.0F);
  const std::size_t size = static_cast<std::size_t>(rows) * pitch_;
  const auto nonzero_share = [&] {
    return static_cast<double>(kernels().count_nonzeros(gradients.sums, size)) / rows / units_;
  };
  if (is_convolution_ && sparse_cost(nonzero_share()) < static_cast<double>(patch_vectors_.size())) {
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
    if (!gradients.in) continue;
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
  transposed_sums_.resize(room);
  values_.resize(room + kernels().lanes);
  labels_.resize(values_.size());
  begins_.resize(std::max(rows, units_) + 1);
  const Nonzeros list{begins_.data(), values_.data(), labels_.data()};

  kernels().transpose(gradients.sums, rows, pitch_, transposed_sums_.data());
  kernels().list_nonzeros(transposed_sums_.data(), units_, padded(rows), Offsets(patches_).first(rows), list);
  kernels().multiply_sparse({.begins = Offsets(begins_).first(units_),
                             .values = list.values,
                             .b = in,
                             .b_terms = list.labels,
                             .b_vectors = patch_vectors_,
                             .c = gradients.matrix,
                             .c_rows = unit_rows_.data(),
                             .c_vectors = matrix_vectors_.data()});

  if (!gradients.in) return;
  kernels().list_nonzeros(gradients.sums, rows, pitch_, Offsets(unit_rows_).first(units_), list);
  kernels().multiply_sparse({.begins = Offsets(begins_).first(rows),
                             .values = list.values,
                             .b = matrix,
                             .b_terms = list.labels,
                             .b_vectors = matrix_vectors_,
                             .c = gradients.in,
                             .c_rows = patches_.data(),
                             .c_vectors = patch_vectors_.data()});
}

}  // namespace qrace::cpu
