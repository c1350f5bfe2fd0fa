#include "worker/engines/cpu/stage.hpp"

#include <algorithm>

namespace qrace::cpu {
namespace {

/// The rows of sums in a chunk: enough to pay for a pass over the matrix, and few enough for the first-level cache.
constexpr int kChunkRows = 128;
/// Keeps the offsets within a chunk inside 32 bits.
constexpr int kMostChunkFloats = 1 << 24;

}  // namespace

Stage::Stage(const nn::Layer* weighted, const nn::Layer* pool, const Layout& in, bool leads, std::size_t first_weight)
    : layer_(weighted ? *weighted : *pool), leads_(leads), source_(in), first_weight_(first_weight) {
  const nn::Grid grid = (pool ? pool : weighted)->out;
  const data::Shape shape{grid.height, grid.width, grid.channels};
  const int size = pool ? pool->size : 1;
  const int stride = pool ? pool->stride : 1;
  out_ = {.shape = shape, .pitch = padded(shape.channels)};
  if (weighted) {
    // The last rows and columns may be in no window, and are then never worked out.
    source_ = {.shape = {(shape.height - 1) * stride + size, (shape.width - 1) * stride + size, shape.channels},
               .pitch = out_.pitch};
    const int positions = source_.shape.height * source_.shape.width;
    chunk_ = std::max(1, std::min(kChunkRows / positions, kMostChunkFloats / in.stride()));
    const double surviving = static_cast<double>(shape.height) * shape.width / positions;
    linear_.emplace(layer_, Linear::Setting{in, source_, surviving, leads, chunk_});
    sums_.resize(static_cast<std::size_t>(chunk_) * source_.stride());
  }
  starts_ = source_.positions(shape.height, shape.width, stride);
  window_ = source_.positions(size, size);
  tiles_ = weighted && (size == stride || starts_.size() == 1);
  first_bias_ = first_weight_ + (linear_ ? linear_->size() : 0);
  first_slope_ = first_bias_ + padded(layer_.biases());
  end_weight_ = first_slope_ + padded(layer_.slopes());
}

void Stage::list_places(std::vector<std::uint32_t>& places) const {
  const std::size_t fan_in = layer_.fan_in();
  for (std::size_t unit = 0; unit < layer_.units(); ++unit) {
    for (std::size_t input = 0; input < fan_in; ++input) places.push_back(first_weight_ + linear_->place(unit, input));
  }
  for (std::size_t unit = 0; unit < layer_.biases(); ++unit) places.push_back(first_bias_ + unit);
  for (std::size_t unit = 0; unit < layer_.slopes(); ++unit) places.push_back(first_slope_ + unit);
}

void Stage::refresh(const float* weights) {
  if (linear_) linear_->refresh(weights + first_weight_);
}

Pooling Stage::pooling(const float* weights, Signal& out, std::size_t first_event) {
  const auto kept = [&](Buffer& buffer) { return buffer.empty() ? nullptr : &buffer[first_event * out_.grid_size()]; };
  return {.activation = layer_.activation,
          .pitch = out_.pitch,
          .starts = starts_,
          .window = window_,
          .source_stride = source_.stride(),
          .out_stride = out.layout.stride(),
          .tiles = tiles_,
          .slopes = weights + first_slope_,
          .out = &out.values[first_event * out.layout.stride()],
          .winners = kept(winners_),
          .places = kept(places_)};
}

void Stage::forward(const float* weights, const Signal& in, int events, Signal& out) {
  const std::size_t kept = static_cast<std::size_t>(events) * out_.grid_size();
  if (!nn::never_falls(layer_.activation)) grow(winners_, kept);
  if (window_.size() > 1) grow(places_, kept);
  if (!linear_) return kernels().pool(pooling(weights, out, 0), in.values.data(), events);

  const float* bias = layer_.biases() > 0 ? weights + first_bias_ : nullptr;
  const std::size_t in_stride = in.layout.stride();
  for (int first = 0; first < events; first += chunk_) {
    const int count = std::min(chunk_, events - first);
    linear_->forward(weights + first_weight_, bias, &in.values[first * in_stride], count, sums_.data());
    kernels().pool(pooling(weights, out, first), sums_.data(), count);
  }
}

void Stage::backward(const float* weights, Signal& in, int events, Signal& out, float* gradient) {
  const std::size_t in_stride = in.layout.stride();
  const std::size_t out_stride = out.layout.stride();
  if (!leads_) grow(in.gradient, events * in_stride);
  if (!linear_) {
    if (!leads_) kernels().unpool(pooling(weights, out, 0), {out.gradient.data(), in.gradient.data()}, events);
    return;
  }
  for (int first = 0; first < events; first += chunk_) {
    const int count = std::min(chunk_, events - first);
    kernels().unpool(pooling(weights, out, first),
                     {.out = &out.gradient[first * out_stride],
                      .source = sums_.data(),
                      .biases = layer_.biases() > 0 ? gradient + first_bias_ : nullptr,
                      .slopes = layer_.slopes() > 0 ? gradient + first_slope_ : nullptr},
                     count);
    linear_->backward(weights + first_weight_, &in.values[first * in_stride], count,
                      {.sums = sums_.data(),
                       .matrix = gradient + first_weight_,
                       .in = leads_ ? nullptr : &in.gradient[first * in_stride]});
  }
}

}  // namespace qrace::cpu
