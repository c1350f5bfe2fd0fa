#pragma once

#include <span>
#include <vector>

#include "worker/data/column.hpp"
#include "worker/data/spec.hpp"

namespace qrace::data {

/// Where the values of an event's inputs go among the cells of its Shape.
///
/// Inputs are stacked as layers. If their grids differ, all are taken to cover one area, and are put on the coarsest
/// grid that refines each: a value is shared evenly among the cells under it, which keeps sums and barycentres.
/// Flat inputs, and any under a spec with a `shape`, are instead joined end to end. A flat row is 1 × 1, with a
/// channel for each value.
class CellMap {
 public:
  /// Throws SettingError.
  CellMap(std::span<const Column> inputs, const DataSpec& spec);

  Shape shape() const { return shape_; }

  /// Writes the values of input number `input` among the cells of one event.
  void place(std::size_t input, std::span<const float> values, float* cells) const;

  /// A cell is `share` times this value, counting through all the inputs.
  struct Origin {
    std::uint32_t value = 0;
    float share = 1;
  };
  std::vector<Origin> origins() const;

 private:
  struct Placement {
    std::vector<std::uint32_t> cells;  ///< `spread` of them for each value.
    std::size_t spread = 1;
    bool is_in_order = false;  ///< The cells are 0, 1, 2, …
  };

  void join(std::span<const Column> inputs, const DataSpec& spec);
  void stack(std::span<const Column> inputs, bool layers_last);

  Shape shape_;
  std::vector<Placement> placements_;
};

void scale_cells(std::span<float> cells, const DataSpec& spec);

}  // namespace qrace::data
