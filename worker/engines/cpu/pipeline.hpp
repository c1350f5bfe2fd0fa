#pragma once

#include <span>

#include "worker/engines/cpu/stage.hpp"
#include "worker/engines/host_loop/cohort.hpp"

namespace qrace::cpu {

/// One network, laid out for the kernels.
class Pipeline {
 public:
  Pipeline(const nn::Network& network, host_loop::CohortEngine& engine);

  /// The events whose values fit the second-level cache beside the weights.
  std::size_t slice_size() const { return slice_size_; }

  /// Writes the outputs as [event][output].
  void forward(std::span<const std::uint32_t> events, float* outputs);
  /// Adds to the gradient of the weights, given that at the outputs of the last `forward`.
  void backward(std::span<const float> output_gradient);
  /// Steps down `factor` times the gradient, and clears that.
  void update(nn::UpdateRule rule, const nn::Step<float>& step, float factor);

  std::vector<float> weights() const;
  const nn::Scaling& scaling() const { return scaling_; }

 private:
  void add_stages(const nn::Architecture& architecture);
  void load(std::span<const std::uint32_t> events);

  host_loop::CohortEngine* engine_;
  nn::Scaling scaling_;
  Buffer cell_offsets_;
  Buffer cell_gains_;
  std::vector<Stage> stages_;
  std::vector<Signal> signals_;  ///< The input of each stage, and the output of the last.
  Table outputs_;                ///< Within the last signal.
  std::size_t slice_size_ = 0;
  std::vector<std::uint32_t> places_;  ///< Where `weights_` has each of the network's.
  Buffer weights_;
  Buffer gradient_;
  Buffer first_moment_;
  Buffer second_moment_;
};

}  // namespace qrace::cpu
