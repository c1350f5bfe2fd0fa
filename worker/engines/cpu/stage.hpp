#pragma once

#include <optional>

#include "worker/engines/cpu/linear.hpp"

namespace qrace::cpu {

/// The values between two stages for some events, and the gradient at them.
struct Signal {
  Layout layout;
  Buffer values;
  Buffer gradient;
};

/// A layer with weights, its activation and the pooling after it, fused; or a pooling that follows no convolution.
/// It goes through its events in chunks, so that the sums before pooling never leave the cache.
class Stage {
 public:
  /// Either of `weighted` and `pool` may be null. A stage leads if no earlier one has weights. Its own weights start at
  /// `first_weight` in the engine's array.
  Stage(const nn::Layer* weighted, const nn::Layer* pool, const Layout& in, bool leads, std::size_t first_weight);

  const Layout& out_layout() const { return out_; }
  std::size_t end_weight() const { return end_weight_; }
  /// Appends where the engine's array has each of the layer's weights.
  void list_places(std::vector<std::uint32_t>& places) const;

  /// To be called whenever the weights have changed.
  void refresh(const float* weights);
  void forward(const float* weights, const Signal& in, int events, Signal& out);
  /// Adds to `gradient`, which is laid out as `weights`.
  void backward(const float* weights, Signal& in, int events, Signal& out, float* gradient);

 private:
  Pooling pooling(const float* weights, Signal& out, std::size_t first_event);

  nn::Layer layer_;
  bool leads_;
  Layout source_;  ///< What is pooled.
  Layout out_;
  Table starts_;
  Table window_;
  bool tiles_ = true;
  int chunk_ = 1;
  std::optional<Linear> linear_;
  std::size_t first_weight_;
  std::size_t first_bias_;
  std::size_t first_slope_;
  std::size_t end_weight_;
  Buffer sums_;  ///< Of one chunk; in the backward pass, their gradient.
  Buffer winners_;
  Buffer places_;
};

}  // namespace qrace::cpu
