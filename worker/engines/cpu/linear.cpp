#include "worker/engines/cpu/linear.hpp"

#include <algorithm>

namespace qrace::cpu {
namespace {

// What skipping zeros costs, in multiply-adds of vectors.
constexpr double kListingAVector = 15;
constexpr double kLeastForAnEntry = 12;
constexpr double kVectorOfAnEntry = 2;
/// The same for transposing one vector.
constexpr double kTransposingAVector = 5;
/// A method must cost less than this share of the direct one.
constexpr double kWorthwhile = 0.85;

}  // namespace

bool Linear::winograd_pays_backward(const nn::Layer& layer, const Setting& setting) {
  const double nonzero = setting.surviving * (layer.activation == nn::Activation::relu ? 0.5 : 1);
  const double skipping_zeros = kVectorOfAnEntry * nonzero + (1 - kWorthwhile);
  return Winograd::cost(layer, setting.in, setting.sums) < std::min(kWorthwhile, skipping_zeros);
}

Linear::Linear(const nn::Layer& layer, const Setting& setting)
    : is_convolution_(layer.kind == nn::Layer::Kind::conv),
      leads_(setting.leads),
      winograd_backward_(setting.winograd_backward),
      units_(setting.sums.shape.channels),
      pitch_(setting.sums.pitch),
      positions_(static_cast<int>(setting.sums.shape.positions())),
      in_stride_(setting.in.stride()) {
  const Layout& in = setting.in;
  // A kernel as deep as its input has a run for each row, and any other one for each row and column.
  const bool by_rows = layer.depth_size == in.shape.depth;
  const int run_positions = layer.depth_size * (by_rows ? layer.size : 1);
  run_ = is_convolution_ ? padded(run_positions * in.pitch) : in_stride_;
  runs_ = in.positions({layer.size, by_rows ? 1 : layer.size});
  width_ = static_cast<int>(runs_.size()) * run_;
  patches_ =
      nested(multiples(setting.chunk, in_stride_), in.positions(setting.sums.shape, layer.stride, layer.depth_stride));
  sum_rows_ = multiples(patches_.size(), pitch_);
  const Table in_run = nested(multiples(run_positions, in.pitch), multiples(in.shape.channels, 1));
  inputs_ = is_convolution_ ? nested(runs_, in_run) : in.features();
  is_narrow_ = !is_convolution_ && narrow_pays();

  const int lanes = kernels().lanes;
  const bool winograd_forward = Winograd::cost(layer, in, setting.sums) < kWorthwhile;
  const double cost_by_input = static_cast<double>(inputs_.size()) * pitch_ / lanes / units_;
  by_unit_ = !winograd_backward_ && (!leads_ || winograd_forward || is_narrow_ ||
                                     (is_convolution_ && sparse_cost(setting.surviving) < cost_by_input));
  matrix_rows_ = !by_unit_         ? multiples(inputs_.size(), 1)
                 : is_convolution_ ? nested(multiples(runs_.size(), run_), in_run)
                                   : inputs_;
  for (auto& row : matrix_rows_) row *= pitch_;
  if (winograd_forward) winograd_.emplace(layer, in, setting.sums, setting.chunk, matrix_rows_);
  if (!by_unit_) return;
  unit_numbers_ = multiples(units_, 1);
  unit_rows_ = multiples(pitch_, width_);
  patch_vectors_ = nested(runs_, multiples(run_ / lanes, lanes));
  matrix_vectors_ = multiples(width_ / lanes, lanes);
  patches_.resize(padded(patches_.size()));
  if (!is_narrow_) transposed_.resize(static_cast<std::size_t>(width_) * pitch_);
}

bool Linear::narrow_pays() const {
  // A layer that leads would otherwise run across units in the backward pass too.
  const auto inputs = static_cast<double>(inputs_.size());
  const double narrow = units_ * (inputs + (leads_ ? in_stride_ : 0)) + kTransposingAVector * (in_stride_ + pitch_);
  return narrow < kWorthwhile * inputs * pitch_ * (leads_ ? 2 : 1);
}

double Linear::sparse_cost(double nonzero_share) const {
  const double lanes = kernels().lanes;
  return kListingAVector / lanes + nonzero_share * std::max(kLeastForAnEntry, kVectorOfAnEntry * width_ / lanes);
}

std::size_t Linear::size() const {
  return by_unit_ ? static_cast<std::size_t>(units_) * width_ : inputs_.size() * pitch_;
}

void Linear::refresh(const float* matrix) {
  if (by_unit_ && !is_narrow_) kernels().transpose(matrix, units_, width_, transposed_.data());
  if (winograd_) winograd_->refresh(by_unit_ ? transposed_.data() : matrix);
}

/// Each sum takes its terms in the same order as in `forward`, so the result is the same to the bit.
void Linear::forward_narrow(const float* matrix, const float* bias, const float* in, int events, float* sums) {
  const int columns = padded(events);
  if (narrow_rows_.empty() || narrow_rows_[1] != columns) {
    narrow_rows_ = multiples(pitch_ + 1, columns);
    input_rows_ = inputs_;
    for (auto& row : input_rows_) row *= columns;
    grow(transposed_, static_cast<std::size_t>(in_stride_) * columns);
    grow(transposed_sums_, static_cast<std::size_t>(pitch_) * columns);
  }
  kernels().transpose(in, events, in_stride_, transposed_.data());
  kernels().multiply({.a = matrix,
                      .a_rows = Offsets(unit_rows_).first(units_),
                      .a_terms = inputs_,
                      .b = transposed_.data(),
                      .b_terms = input_rows_.data(),
                      .c = transposed_sums_.data(),
                      .c_rows = narrow_rows_.data(),
                      .columns = columns});
  for (int unit = 0; bias && unit < units_; ++unit) {
    for (float& sum : std::span(transposed_sums_).subspan(narrow_rows_[unit], columns)) sum += bias[unit];
  }
  grow(values_, static_cast<std::size_t>(pitch_) * columns);
  kernels().transpose(transposed_sums_.data(), units_, columns, values_.data());
  std::copy_n(values_.data(), static_cast<std::size_t>(events) * pitch_, sums);
}

void Linear::forward(const float* matrix, const float* bias, const float* in, int events, float* sums) {
  if (winograd_) return winograd_->forward(in, bias, events, sums);
  if (is_narrow_) return forward_narrow(matrix, bias, in, events, sums);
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
  if (is_convolution_ && gradients.in) std::fill_n(gradients.in, static_cast<std::size_t>(events) * in_stride_, 0.0F);
  if (winograd_backward_) return winograd_->backward(in, gradients.sums, events, gradients.in);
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
