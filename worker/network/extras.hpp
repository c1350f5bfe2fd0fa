#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/dataset.hpp"

// The extras of an event are what a network can append to its flattened features: the data's scalars, the sum of the
// cells, and their barycentre along the width and the height, in cells from the centre.
namespace qrace {

inline int sum_column(const DataLayout& data) { return data.scalars; }
inline int barycentre_column(const DataLayout& data) { return data.scalars + 1; }
inline int extra_columns(const DataLayout& data) { return data.scalars + 3; }

/// The table of extras. It works out an event's row when first asked, so a short training pays only for its own events.
class Extras {
 public:
  explicit Extras(const Dataset& data) : data_(data) {}

  std::span<const float> of(std::uint32_t event);

 private:
  void prepare();
  void fill(std::uint32_t event, std::span<float> row) const;

  const Dataset& data_;
  std::vector<float> table_;
  std::vector<bool> known_;
  // The coordinates of each cell.
  std::vector<float> along_width_;
  std::vector<float> along_height_;
};

inline std::size_t count_events(const Dataset& data) { return data.cells.size() / data.layout.shape.cells(); }

}  // namespace qrace
