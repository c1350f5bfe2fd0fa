#pragma once

#include <memory>

#include "worker/engines/cpu/stage.hpp"

// The kinds of stage, one file each for the larger ones.
namespace qrace::cpu {

struct StageSetting {
  const nn::Layer& layer;
  const nn::Layer* pool;  ///< A max-pooling to fuse with it, or null.
  const Signal& in;
  std::size_t first_weight;
  /// Whether its sums must keep their order, so that the runs of logs that exist repeat to the bit.
  bool keeps_rounding;
};

std::unique_ptr<Stage> make_linear_stage(const StageSetting& setting);
/// The inputs of these two have Layout::plain.
std::unique_ptr<Stage> make_norm_stage(const StageSetting& setting);
std::unique_ptr<Stage> make_add_stage(const StageSetting& setting);
/// Any pooling on its own.
std::unique_ptr<Stage> make_pool_stage(const StageSetting& setting);
/// Its input has no extras. `number` is the layer's.
std::unique_ptr<Stage> make_dropout_stage(const StageSetting& setting, unsigned number);
/// Copies any layout to the plain one of the layer's input.
std::unique_ptr<Stage> make_repack_stage(const StageSetting& setting);

}  // namespace qrace::cpu
