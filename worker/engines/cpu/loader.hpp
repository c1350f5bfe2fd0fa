#pragma once

#include <array>
#include <span>

#include "worker/engines/cpu/stage.hpp"
#include "worker/engines/engine.hpp"

namespace qrace::cpu {

/// Brings events from the data set to a network: augmented, scaled, and in its units.
class Loader {
 public:
  Loader(const nn::Network& network, engines::Engine& engine);

  // Without `keys`, the events are not augmented.
  void load_cells(engines::Events events, std::span<const std::uint32_t> keys, Signal& signal);
  /// Fills in those that the signal's layout names.
  void load_extras(engines::Events events, std::span<const std::uint32_t> keys, Signal& signal);

 private:
  unsigned symmetry(std::span<const std::uint32_t> keys, std::size_t i) const {
    return keys.empty() ? 0 : nn::symmetry_of(augmentation_, keys[i]);
  }
  const float* prepared(const float* cells, unsigned own_symmetry);

  engines::Engine* engine_;
  nn::CellScaling cell_scaling_;
  float log_offset_;
  nn::Augmentation augmentation_;
  std::vector<nn::Unit> extra_units_;
  Buffer cell_offsets_;
  Buffer cell_gains_;
  std::array<Table, nn::kSymmetries> sources_;  ///< Where each cell comes from, for the symmetries in use.
  Buffer event_;
};

}  // namespace qrace::cpu
