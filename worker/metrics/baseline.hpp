#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/data/spec.hpp"

namespace qrace::metrics {

/// What can be had without a network.
struct Baseline {
  std::string name;                 ///< "the scaled sum of the cells"
  std::vector<double> predictions;  ///< For the test events.
};

/// Fits a constant, and straight lines in the cells' sum, barycentre and width, to training events, and gives the one
/// with the best raced metric on them. It sees the cells as the file has them, before `cell_scaling`.
std::optional<Baseline> fit_baseline(const data::Dataset& data, const data::DataSpec& spec);

}  // namespace qrace::metrics
