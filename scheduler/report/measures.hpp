#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "scheduler/log/log.hpp"

namespace qrace {

/// A number that describes each candidate, and that the race does not judge.
struct Measure {
  std::string name;
  std::vector<double> values;  ///< One for each candidate asked for; NaN where it has none.
};

/// The median time of one training, over the counted runs that gave a loss.
Measure measure_seconds(const Log& log, std::span<const std::uint32_t> candidates);

/// The same medians of the first `most` metrics that trainers logged.
std::vector<Measure> measure_metrics(const Log& log, std::span<const std::uint32_t> candidates, std::size_t most);

/// Whether any candidate's number of trainable parameters is known.
bool has_weights(const study::Study& study);

/// Nothing for NaN.
std::string format_measure(double value, int digits);

}  // namespace qrace
