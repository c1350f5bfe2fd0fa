#pragma once

#include <memory>
#include <span>

#include "worker/engines/cpu/loader.hpp"
#include "worker/engines/cpu/stage.hpp"

namespace qrace::cpu {

/// One network, laid out for the kernels.
class Pipeline {
 public:
  Pipeline(const nn::Network& network, engines::Engine& engine);

  /// The events whose values fit the second-level cache beside the weights.
  std::size_t slice_size() const { return slice_size_; }

  /// Writes the outputs as [event][output]. Training a noisy network needs `keys`, which must last until `backward`.
  void forward(engines::Events events, float* outputs, bool trains = false, std::span<const std::uint32_t> keys = {});
  /// Adds to the gradient of the weights, given that at the outputs of the last `forward`.
  void backward(std::span<const float> output_gradient);
  /// Steps down `factor` times the gradient, and clears that.
  void update(nn::UpdateRule rule, const nn::Step<float>& step, float factor);

  /// As Network::weights.
  std::vector<float> weights() const;
  const nn::Scaling& scaling() const { return scaling_; }

 private:
  /// A stage, with the signals that it reads. It writes the one after its own number.
  struct Node {
    std::unique_ptr<Stage> stage;
    std::size_t in;
    std::size_t shortcut;
  };

  void add_stages(const nn::Architecture& architecture);
  /// Returns the number of the stage's output.
  std::size_t add_stage(std::unique_ptr<Stage> stage, std::size_t in, std::size_t shortcut);
  std::size_t end_weight() const { return nodes_.empty() ? 0 : nodes_.back().stage->end_weight(); }
  Pass pass_of(std::size_t node);

  nn::Scaling scaling_;
  Loader loader_;
  std::vector<Node> nodes_;
  std::vector<Signal> signals_;  ///< The cells, and the output of each stage.
  Table outputs_;                ///< Within the last signal.
  std::size_t slice_size_ = 0;
  std::vector<std::uint32_t> places_;  ///< Where `weights_` has each of the network's.
  Buffer weights_;
  Buffer gradient_;
  Buffer first_moment_;
  Buffer second_moment_;
  Buffer statistics_;
  Buffer shortcut_gradient_;
  // Of the last `forward`.
  int events_ = 0;
  bool trains_ = false;
  std::span<const std::uint32_t> keys_;
};

}  // namespace qrace::cpu
