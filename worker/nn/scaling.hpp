#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.hpp"
#include "worker/nn/extras.hpp"
#include "worker/nn/graph.hpp"

namespace qrace::nn {

/// How a network sees one quantity: value in the file = offset + size × value in the network.
struct Unit {
  float offset = 0;
  float size = 1;

  float gain() const { return 1 / size; }
  double in_file(double value) const { return offset + size * value; }
  bool operator==(const Unit&) const = default;
};

/// The units that bring a study's numbers near 1, whatever units the file has.
struct Scaling {
  std::vector<Unit> cells;    ///< One a channel of the input.
  std::vector<Unit> extras;   ///< One a column of the table of extras.
  std::vector<Unit> outputs;  ///< One an output. A featuriser, whose outputs are not scaled, needs none.
  double penalty = 1;         ///< A typical weighted penalty. Training divides by it; prediction does not need it.

  bool operator==(const Scaling&) const = default;
};

/// Learns the units from `events`, a training subsample in random order, and from nothing else.
/// `loss` is the one that training descends, and of `architecture` only the scalings of cells and targets matter.
Scaling learn_scaling(const data::Dataset& data, Extras& extras, std::span<const std::uint32_t> events,
                      const Architecture& architecture, data::Loss loss);

inline Scaling learn_scaling(const data::Dataset& data, Extras& extras, std::span<const std::uint32_t> events) {
  return learn_scaling(data, extras, events, {}, data.layout.loss);
}

}  // namespace qrace::nn
