#include "worker/network/extras.hpp"

#include <algorithm>

namespace qrace {

std::span<const float> Extras::of(std::uint32_t event) {
  const std::size_t columns = extra_columns(data_.layout);
  if (known_.empty()) {
    table_.resize(count_events(data_) * columns);
    known_.resize(count_events(data_));
  }
  const auto row = std::span(table_).subspan(event * columns, columns);
  if (!known_[event]) {
    fill(event, row);
    known_[event] = true;
  }
  return row;
}

void Extras::fill(std::uint32_t event, std::span<float> row) const {
  const DataLayout& layout = data_.layout;
  const Shape shape = layout.shape;
  std::ranges::copy(data_.scalars.subspan(std::size_t{event} * layout.scalars, layout.scalars), row.begin());

  const float* cell = data_.cells.data() + event * shape.cells();
  double sum = 0;
  double mass = 0;
  double along_width = 0;
  double along_height = 0;
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      // Negative cells, which noise leaves, weigh nothing: the barycentre then always lies inside the grid.
      double tower = 0;
      for (int layer = 0; layer < shape.layers; ++layer, ++cell) {
        sum += *cell;
        tower += std::max(*cell, 0.0F);
      }
      mass += tower;
      along_width += tower * (x - 0.5 * (shape.width - 1));
      along_height += tower * (y - 0.5 * (shape.height - 1));
    }
  }
  row[sum_column(layout)] = static_cast<float>(sum);
  row[barycentre_column(layout)] = static_cast<float>(mass > 0 ? along_width / mass : 0);
  row[barycentre_column(layout) + 1] = static_cast<float>(mass > 0 ? along_height / mass : 0);
}

}  // namespace qrace
