#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "worker/data/dataset.hpp"

// A dataset as users' programs get it: plain arrays with a row for each event.
namespace qrace::data {

struct EventArray {
  const char* name;                ///< "inputs", "scalars", "targets" or "weights".
  std::vector<std::size_t> shape;  ///< Of one event. Cells are [columns], [height, width] or [layers, height, width].
  std::span<const float> values;   ///< Of all events, as the dataset has them.
  std::size_t layers = 1;          ///< The dataset has these last.
  bool is_input = false;           ///< Whether a model may see it of the events that score the model.

  std::vector<std::size_t> shape_of(std::size_t events) const;
  /// Passes the rows of `events` to `take`, some at a time.
  void gather(std::span<const std::uint32_t> events, const std::function<void(std::span<const float>)>& take) const;
};

/// Those that the dataset has.
std::vector<EventArray> event_arrays(const Dataset& data);

}  // namespace qrace::data
