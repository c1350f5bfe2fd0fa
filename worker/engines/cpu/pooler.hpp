#pragma once

#include "worker/engines/cpu/stage.hpp"

namespace qrace::cpu {

/// The end of a stage: its activation, and the pooling after that, in one pass over a chunk of events.
class Pooler {
 public:
  /// Without `pool` it only activates. The slopes of a PReLU start at `first_slope` in the engine's array.
  Pooler(const nn::Layer* pool, const Layout& source, nn::Activation activation, std::size_t first_slope);

  static bool averages(const nn::Layer& pool) {
    return pool.kind == nn::Layer::Kind::avg_pool || pool.kind == nn::Layer::Kind::global_avg_pool;
  }
  /// The part of `grid` that the windows of `pool` reach. The last rows and columns may be in none.
  static nn::Grid reach(const nn::Layer* pool, const nn::Grid& grid);

  const Layout& out_layout() const { return out_; }

  /// `source` holds `count` events, from the numbered one of the pass.
  void forward(const Pass& pass, int first, int count, const float* source);
  /// Overwrites `source` with the gradient there, and adds its sums to `biases` unless that is null.
  void backward(const Pass& pass, int first, int count, float* source, float* biases = nullptr);

 private:
  Pooling describe(const Pass& pass, int first);

  bool averages_;
  nn::Activation activation_;
  std::size_t first_slope_;
  int source_stride_;
  Layout out_;
  Table starts_;
  Table window_;
  bool tiles_;
  std::size_t kept_floats_;  ///< For one event.
  Buffer kept_;
  Buffer places_;
};

}  // namespace qrace::cpu
