#include "worker/engines/cpu/pooler.hpp"

namespace qrace::cpu {
namespace {

struct Windows {
  nn::Grid count;
  nn::Grid size;
  int stride = 1;
  int depth_stride = 1;
};

Windows windows_of(const nn::Layer* pool, const nn::Grid& grid) {
  if (!pool) return {.count = grid};
  if (pool->kind == nn::Layer::Kind::global_pool || pool->kind == nn::Layer::Kind::global_avg_pool) {
    return {.count = pool->out, .size = grid};
  }
  return {pool->out, {pool->size, pool->size, 1, pool->depth_size}, pool->stride, pool->depth_stride};
}

}  // namespace

Pooler::Pooler(const nn::Layer* pool, const Layout& source, nn::Activation activation, std::size_t first_slope)
    : averages_(pool && averages(*pool)),
      activation_(activation),
      first_slope_(first_slope),
      source_stride_(source.stride()) {
  const auto [count, size, stride, depth_stride] = windows_of(pool, source.shape);
  out_ = Layout::plain(count);
  starts_ = source.positions(count, stride, depth_stride);
  window_ = source.positions(size);
  tiles_ = starts_.size() * window_.size() == source.shape.positions() &&
           (count.height == 1 || size.height == stride) && (count.width == 1 || size.width == stride) &&
           (count.depth == 1 || size.depth == depth_stride);
  const bool keeps = averages_ ? activation != nn::Activation::identity : !nn::never_falls(activation);
  kept_floats_ = keeps ? out_.grid_size() * (averages_ ? window_.size() : 1) : 0;
}

nn::Grid Pooler::reach(const nn::Layer* pool, const nn::Grid& grid) {
  const auto [count, size, stride, depth_stride] = windows_of(pool, grid);
  return {(count.height - 1) * stride + size.height, (count.width - 1) * stride + size.width, grid.channels,
          (count.depth - 1) * depth_stride + size.depth};
}

Pooling Pooler::describe(const Pass& pass, int first) {
  return {.activation = activation_,
          .pitch = out_.pitch,
          .starts = starts_,
          .window = window_,
          .source_stride = source_stride_,
          .out_stride = pass.out.layout.stride(),
          .tiles = tiles_,
          .slopes = pass.weights + first_slope_,
          .out = pass.out.values_at(first),
          .kept = kept_.data() + first * kept_floats_,
          .places = places_.empty() ? nullptr : &places_[static_cast<std::size_t>(first) * out_.grid_size()]};
}

void Pooler::forward(const Pass& pass, int first, int count, const float* source) {
  grow(kept_, pass.events * kept_floats_);
  if (!averages_ && window_.size() > 1) grow(places_, static_cast<std::size_t>(pass.events) * out_.grid_size());
  (averages_ ? kernels().average : kernels().pool)(describe(pass, first), source, count);
}

void Pooler::backward(const Pass& pass, int first, int count, float* source, float* biases) {
  (averages_ ? kernels().spread : kernels().unpool)(
      describe(pass, first),
      {.out = pass.out.gradient_at(first),
       .source = source,
       .biases = biases,
       .slopes = activation_ == nn::Activation::prelu ? pass.gradient + first_slope_ : nullptr},
      count);
}

}  // namespace qrace::cpu
