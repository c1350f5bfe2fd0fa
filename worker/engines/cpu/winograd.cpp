#include "worker/engines/cpu/winograd.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace qrace::cpu {
namespace {

constexpr int kFrequencies = kTileSide * kTileSide;
/// The frequency that adds to all sums of a tile alike.
constexpr int kConstantFrequency = kTileSide + 1;
/// What the transform of one square of vectors costs, in multiply-adds.
constexpr double kTransformCost = 300;
/// The kernels are transformed once a step, which has about this many events.
constexpr double kUsualBatch = 16;
constexpr int kBlockFloats = 80'000;
/// Fewer rows would not pay for a pass over the kernel's frequencies.
constexpr int kFewestBlockRows = 32;

int sums_a_side(int kernel) { return kTileSide + 1 - kernel; }

nn::Grid count_tiles(int kernel, const Layout& sums) {
  const int side = sums_a_side(kernel);
  return {(sums.shape.height + side - 1) / side, (sums.shape.width + side - 1) / side};
}

}  // namespace

double Winograd::cost(const nn::Layer& layer, const Layout& in, const Layout& sums) {
  const int kernel = layer.size;
  if ((kernel != 3 && kernel != 5) || layer.stride > 1 || layer.depth_stride > 1)
    return std::numeric_limits<double>::infinity();
  const double lanes = kernels().lanes;
  const double weights = layer.depth_size * (in.shape.channels * (sums.pitch / lanes));
  const double products = weights * sums.shape.depth;
  const double tile =
      kFrequencies * products + kTransformCost * (padded(in.column_pitch()) + sums.column_pitch()) / lanes;
  const double all = tile * static_cast<double>(count_tiles(kernel, sums).cells());
  return (all + kTransformCost * weights / kUsualBatch) /
         (products * kernel * kernel * sums.shape.height * sums.shape.width);
}

Winograd::Squares Winograd::cover(const Layout& layout, const nn::Grid& tiles, int step, int side, int chunk) {
  Squares squares{.starts = nested(multiples(chunk, layout.stride()), layout.positions(tiles, step)),
                  .row_step = layout.row_pitch(),
                  .column_step = layout.column_pitch()};
  for (int tile = 0; tile < std::ssize(squares.starts); ++tile) {
    squares.extents.push_back({std::min(side, layout.shape.height - tile / tiles.width % tiles.height * step),
                               std::min(side, layout.shape.width - tile % tiles.width * step)});
  }
  return squares;
}

Winograd::Squares Winograd::spectra(std::size_t count, int step, int frequency_step) {
  return {.starts = multiples(count, step), .row_step = kTileSide * frequency_step, .column_step = frequency_step};
}

Winograd::Winograd(const nn::Layer& layer, const Layout& in, const Layout& sums, int chunk, Offsets matrix_rows)
    : kernel_(layer.size),
      depth_size_(layer.depth_size),
      channels_(in.shape.channels),
      in_pitch_(in.pitch),
      pitch_(sums.pitch),
      in_width_(padded(in.column_pitch())),
      sum_width_(sums.column_pitch()),
      depth_(sums.shape.depth),
      terms_(nested(multiples(depth_size_, in.pitch), multiples(channels_, 1))),
      units_(multiples(sums.shape.channels, 1)),
      unit_rows_(multiples(sums.shape.channels, in.pitch)) {
  const nn::Grid tiles = count_tiles(kernel_, sums);
  const int step = sums_a_side(kernel_);
  const int terms = static_cast<int>(terms_.size());
  tiles_ = static_cast<int>(tiles.cells());
  block_tiles_ =
      std::max((kFewestBlockRows + depth_ - 1) / depth_, kBlockFloats / kFrequencies / (in_width_ + sum_width_));
  in_tiles_ = cover(in, tiles, step, kTileSide, chunk);
  sum_tiles_ = cover(sums, tiles, step, step, chunk);
  kernel_tiles_ = {.starts = {matrix_rows.begin(), matrix_rows.begin() + terms},
                   .row_step = matrix_rows[terms_.size() * kernel_],
                   .column_step = matrix_rows[terms]};

  // Each has a spare vector, since steps that are powers of two would crowd a few sets of the cache.
  const int spare = kernels().lanes;
  const std::size_t count = std::min(block_tiles_, chunk * tiles_);
  in_spectra_ = spectra(count, kFrequencies * in_width_ + spare, in_width_);
  sum_spectra_ = spectra(count, kFrequencies * sum_width_ + spare, sum_width_);
  kernel_spectra_ = spectra(terms, pitch_, terms * pitch_ + spare);
  in_rows_ = nested(in_spectra_.starts, multiples(sums.shape.depth, in.pitch));
  sum_rows_ = nested(sum_spectra_.starts, multiples(sums.shape.depth, pitch_));
  in_frequencies_.resize(count * (kFrequencies * in_width_ + spare));
  sum_frequencies_.resize(count * (kFrequencies * sum_width_ + spare));
  kernel_frequencies_.resize(static_cast<std::size_t>(kFrequencies) * kernel_spectra_.column_step);
}

void Winograd::refresh(const float* matrix) {
  kernels().transform({kernel_ == 3 ? Basis::from_kernel3 : Basis::from_kernel5, static_cast<int>(terms_.size()),
                       pitch_, matrix, kernel_tiles_.view(), kernel_frequencies_.data(), kernel_spectra_.view()});
  by_unit_is_stale_ = true;
}

std::vector<Winograd::Block> Winograd::blocks(int events) const {
  std::vector<Block> all;
  const int tiles = events * tiles_;
  for (int first = 0, left = (tiles + block_tiles_ - 1) / block_tiles_; left > 0; first += all.back().tiles) {
    all.push_back({first, (tiles - first) / left--});
  }
  return all;
}

void Winograd::transform_inputs(const float* in, Block block) {
  kernels().transform({Basis::from_inputs, block.tiles, in_width_, in, in_tiles_.view(block.first),
                       in_frequencies_.data(), in_spectra_.view()});
}

void Winograd::forward(const float* in, const float* bias, int events, float* sums) {
  for (const Block block : blocks(events)) {
    transform_inputs(in, block);
    for (std::ptrdiff_t frequency = 0; frequency < kFrequencies; ++frequency) {
      kernels().multiply({.a = &in_frequencies_[frequency * in_width_],
                          .a_rows = rows_of(in_rows_, block),
                          .a_terms = terms_,
                          .b = &kernel_frequencies_[frequency * kernel_spectra_.column_step],
                          .b_terms = kernel_spectra_.starts.data(),
                          .c = &sum_frequencies_[frequency * sum_width_],
                          .c_rows = sum_rows_.data(),
                          .columns = pitch_,
                          .bias = frequency == kConstantFrequency ? bias : nullptr});
    }
    kernels().transform({kernel_ == 3 ? Basis::to_sums4 : Basis::to_sums2, block.tiles, sum_width_,
                         sum_frequencies_.data(), sum_spectra_.view(), sums, sum_tiles_.view(block.first)});
  }
}

void Winograd::backward(const float* in, const float* at_sums, int events, float* at_inputs) {
  grow(kernel_gradient_, kernel_frequencies_.size());
  if (at_inputs) refresh_by_unit();
  for (const Block block : blocks(events)) backward(in, at_sums, block, at_inputs);
}

void Winograd::backward(const float* in, const float* at_sums, Block block, float* at_inputs) {
  transform_inputs(in, block);
  kernels().transform({kernel_ == 3 ? Basis::from_sums4 : Basis::from_sums2, block.tiles, sum_width_, at_sums,
                       sum_tiles_.view(block.first), sum_frequencies_.data(), sum_spectra_.view()});
  for (std::ptrdiff_t frequency = 0; frequency < kFrequencies; ++frequency) {
    kernels().multiply({.a = &in_frequencies_[frequency * in_width_],
                        .a_rows = terms_,
                        .a_terms = rows_of(in_rows_, block),
                        .b = &sum_frequencies_[frequency * sum_width_],
                        .b_terms = sum_rows_.data(),
                        .c = &kernel_gradient_[frequency * kernel_spectra_.column_step],
                        .c_rows = kernel_spectra_.starts.data(),
                        .columns = pitch_,
                        .adds = holds_gradient_});
    if (at_inputs) pass_gradient_on(frequency, block);
  }
  holds_gradient_ = true;
  if (!at_inputs) return;
  kernels().transform({Basis::to_inputs, block.tiles, in_width_, in_frequencies_.data(), in_spectra_.view(), at_inputs,
                       in_tiles_.view(block.first)});
}

void Winograd::refresh_by_unit() {
  if (!std::exchange(by_unit_is_stale_, false)) return;
  const std::size_t size = static_cast<std::size_t>(pitch_) * in_pitch_;
  grow(by_unit_, size * depth_size_ * kFrequencies);
  for (std::size_t frequency = 0; frequency < kFrequencies; ++frequency) {
    for (int depth = 0; depth < depth_size_; ++depth) {
      const std::size_t from = frequency * kernel_spectra_.column_step + kernel_spectra_.starts[depth * channels_];
      kernels().transpose(&kernel_frequencies_[from], channels_, pitch_,
                          &by_unit_[(frequency * depth_size_ + depth) * size]);
    }
  }
}

/// Replaces one frequency of the inputs by the gradient there.
void Winograd::pass_gradient_on(std::ptrdiff_t frequency, Block block) {
  float* at_inputs = &in_frequencies_[frequency * in_width_];
  // The kernel's first depth overwrites the places that it reaches, and the others add to those and to the rest.
  const int reached = depth_ * in_pitch_;
  for (int tile = 0; reached < in_width_ && tile < block.tiles; ++tile) {
    std::fill_n(at_inputs + in_spectra_.starts[tile] + reached, in_width_ - reached, 0.0F);
  }
  for (std::ptrdiff_t depth = 0; depth < depth_size_; ++depth) {
    kernels().multiply({.a = &sum_frequencies_[frequency * sum_width_],
                        .a_rows = rows_of(sum_rows_, block),
                        .a_terms = units_,
                        .b = &by_unit_[(frequency * depth_size_ + depth) * pitch_ * in_pitch_],
                        .b_terms = unit_rows_.data(),
                        .c = at_inputs + depth * in_pitch_,
                        .c_rows = in_rows_.data(),
                        .columns = in_pitch_,
                        .adds = depth > 0});
  }
}

void Winograd::flush(float* at_matrix) {
  if (!std::exchange(holds_gradient_, false)) return;
  kernels().transform({kernel_ == 3 ? Basis::to_kernel3 : Basis::to_kernel5, static_cast<int>(terms_.size()), pitch_,
                       kernel_gradient_.data(), kernel_spectra_.view(), at_matrix, kernel_tiles_.view()});
}

}  // namespace qrace::cpu
