#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/engines/cpu/layout.hpp"

namespace qrace::cpu {

/// The values between two stages for some events, and the gradient at them.
struct Signal {
  Layout layout;
  bool needs_gradient = false;  ///< Whether any weights lie behind it.
  bool has_gradient = false;    ///< Whether a stage has written one in this backward pass.
  Buffer values;
  Buffer gradient;

  void make_room_for_gradient(int events) { grow(gradient, static_cast<std::size_t>(events) * layout.stride()); }
  float* values_at(int event) { return &values[static_cast<std::size_t>(event) * layout.stride()]; }
  float* gradient_at(int event) { return &gradient[static_cast<std::size_t>(event) * layout.stride()]; }
};

/// What a stage works on, in either direction.
struct Pass {
  int events;
  bool trains;
  std::span<const std::uint32_t> keys;  ///< Of the events' noise.
  const float* weights;                 ///< The engine's array, for all stages.
  float* gradient;                      ///< Laid out as `weights`.
  float* statistics;
  Signal& in;
  Signal& shortcut;
  Signal& out;
};

/// One layer, or a few that are fused.
class Stage {
 public:
  virtual ~Stage() = default;

  const Layout& out_layout() const { return out_; }
  std::size_t end_weight() const { return end_weight_; }
  /// Appends where the engine's array has each of the layer's weights.
  void list_places(std::vector<std::uint32_t>& places) const {
    const std::size_t fan_in = layer_.fan_in();
    for (std::size_t unit = 0; unit < layer_.units(); ++unit) list_row(unit, fan_in, places);
    for (std::size_t unit = 0; unit < layer_.biases(); ++unit) places.push_back(first_bias_ + unit);
    for (std::size_t unit = 0; unit < layer_.slopes(); ++unit) places.push_back(first_slope_ + unit);
  }
  /// The floats that its weights count for when the size of a slice is chosen.
  virtual std::size_t cached_weights() const { return end_weight_ - first_weight_; }

  /// To be called whenever the weights have changed.
  virtual void refresh(const float* /*weights*/) {}
  virtual void forward(const Pass& pass) = 0;
  /// Adds to the gradient of the weights, and overwrites that of each input which needs one.
  virtual void backward(const Pass& pass) = 0;
  /// Adds what `backward` has held back to the gradient of the weights.
  virtual void flush(float* /*gradient*/) {}

 protected:
  /// Its weights start at `first_weight` in the engine's array.
  Stage(const nn::Layer& layer, std::size_t first_weight) : layer_(layer), first_weight_(first_weight) {
    place_weights(padded(layer_.units()));
  }

  void place_weights(std::size_t matrix_size) {
    first_bias_ = first_weight_ + matrix_size;
    first_slope_ = first_bias_ + padded(layer_.biases());
    end_weight_ = first_slope_ + padded(layer_.slopes());
  }
  virtual void list_row(std::size_t unit, std::size_t /*fan_in*/, std::vector<std::uint32_t>& places) const {
    places.push_back(first_weight_ + unit);
  }

  nn::Layer layer_;
  Layout out_;
  std::size_t first_weight_;
  std::size_t first_bias_ = 0;
  std::size_t first_slope_ = 0;
  std::size_t end_weight_ = 0;
};

/// The rows of sums in a chunk: enough to pay for a pass over a matrix, and few enough for the first-level cache.
inline constexpr int kChunkRows = 128;

}  // namespace qrace::cpu
