#include "worker/engines/cpu/winograd.hpp"

#include <algorithm>

namespace qrace::cpu {
namespace {

constexpr int kFrequencies = kTileSide * kTileSide;
/// What the transform of one square of vectors costs, in multiply-adds.
constexpr double kTransformCost = 300;
/// The kernels are transformed once a step, which has about this many events.
constexpr double kUsualBatch = 16;

int sums_a_side(int kernel) { return kTileSide + 1 - kernel; }

data::Shape count_tiles(int kernel, const Layout& sums) {
  const int side = sums_a_side(kernel);
  return {(sums.shape.height + side - 1) / side, (sums.shape.width + side - 1) / side};
}

}  // namespace

bool Winograd::pays(int kernel, const Layout& in, const Layout& sums) {
  if (kernel != 3 && kernel != 5) return false;
  const double lanes = kernels().lanes;
  const double products = in.shape.channels * (sums.pitch / lanes);
  const double tile = kFrequencies * products + kTransformCost * (padded(in.pitch) + sums.pitch) / lanes;
  const double all = tile * static_cast<double>(count_tiles(kernel, sums).cells());
  return all + kTransformCost * products / kUsualBatch <
         0.85 * products * kernel * kernel * sums.shape.height * sums.shape.width;
}

Winograd::Squares Winograd::cover(const Layout& layout, data::Shape tiles, int step, int side, int chunk) {
  Squares squares{
      .starts = nested(multiples(chunk, layout.stride()), layout.positions(tiles.height, tiles.width, step)),
      .row_step = layout.row_pitch(),
      .column_step = layout.pitch};
  for (int tile = 0; tile < std::ssize(squares.starts); ++tile) {
    squares.extents.push_back({std::min(side, layout.shape.height - tile / tiles.width % tiles.height * step),
                               std::min(side, layout.shape.width - tile % tiles.width * step)});
  }
  return squares;
}

Winograd::Squares Winograd::spectra(std::size_t count, int step, int frequency_step) {
  return {.starts = multiples(count, step), .row_step = kTileSide * frequency_step, .column_step = frequency_step};
}

Winograd::Winograd(int kernel, const Layout& in, const Layout& sums, int chunk)
    : kernel_(kernel), in_pitch_(padded(in.pitch)), pitch_(sums.pitch), channels_(multiples(in.shape.channels, 1)) {
  const data::Shape tiles = count_tiles(kernel, sums);
  const int step = sums_a_side(kernel);
  tiles_ = static_cast<int>(tiles.cells());
  in_tiles_ = cover(in, tiles, step, kTileSide, chunk);
  sum_tiles_ = cover(sums, tiles, step, step, chunk);
  kernel_tiles_ = {.starts = multiples(channels_.size(), pitch_),
                   .row_step = padded(kernel * in.pitch) * pitch_,
                   .column_step = in.pitch * pitch_};

  // Each has a spare vector, since steps that are powers of two would crowd a few sets of the cache.
  const int spare = kernels().lanes;
  const std::size_t count = in_tiles_.starts.size();
  in_spectra_ = spectra(count, kFrequencies * in_pitch_ + spare, in_pitch_);
  sum_spectra_ = spectra(count, kFrequencies * pitch_ + spare, pitch_);
  kernel_spectra_ = spectra(channels_.size(), pitch_, in.shape.channels * pitch_ + spare);
  in_frequencies_.resize(count * (kFrequencies * in_pitch_ + spare));
  sum_frequencies_.resize(count * (kFrequencies * pitch_ + spare));
  kernel_frequencies_.resize(static_cast<std::size_t>(kFrequencies) * kernel_spectra_.column_step);
}

void Winograd::refresh(const float* matrix) {
  kernels().transform({kernel_ == 3 ? Basis::from_kernel3 : Basis::from_kernel5, static_cast<int>(channels_.size()),
                       pitch_, matrix, kernel_tiles_.view(), kernel_frequencies_.data(), kernel_spectra_.view()});
}

void Winograd::forward(const float* in, int events, float* sums) {
  const int count = events * tiles_;
  kernels().transform(
      {Basis::from_inputs, count, in_pitch_, in, in_tiles_.view(), in_frequencies_.data(), in_spectra_.view()});
  for (std::ptrdiff_t frequency = 0; frequency < kFrequencies; ++frequency) {
    kernels().multiply({.a = &in_frequencies_[frequency * in_spectra_.column_step],
                        .a_rows = Offsets(in_spectra_.starts).first(count),
                        .a_terms = channels_,
                        .b = &kernel_frequencies_[frequency * kernel_spectra_.column_step],
                        .b_terms = kernel_spectra_.starts.data(),
                        .c = &sum_frequencies_[frequency * sum_spectra_.column_step],
                        .c_rows = sum_spectra_.starts.data(),
                        .columns = pitch_});
  }
  kernels().transform({kernel_ == 3 ? Basis::to_sums4 : Basis::to_sums2, count, pitch_, sum_frequencies_.data(),
                       sum_spectra_.view(), sums, sum_tiles_.view()});
}

}  // namespace qrace::cpu
