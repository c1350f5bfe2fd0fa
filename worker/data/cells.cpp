#include "worker/data/cells.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/base/text.hpp"

namespace qrace::data {
namespace {

/// A common grid may have this many times the cells of the layers that it holds. CaloGAN's has 7 times.
constexpr double kMostRefinement = 64;
constexpr double kMostCells = 1e9;

Shape shape_of(std::span<const std::size_t> dimensions, bool layers_last) {
  if (dimensions.size() == 1) return {.channels = static_cast<int>(dimensions[0])};
  std::array<int, 3> axes{1, 1, 1};
  std::ranges::copy(dimensions, axes.end() - dimensions.size());
  if (layers_last && dimensions.size() == 3) return {.height = axes[0], .width = axes[1], .channels = axes[2]};
  return {.height = axes[1], .width = axes[2], .channels = axes[0]};
}

Shape shape_of(const Column& input, bool layers_last) {
  auto dimensions = input.dimensions();
  // Keras keeps one channel last: 30 × 30 × 1.
  if (dimensions.size() == 3 && dimensions[2] == 1) dimensions.pop_back();
  if (dimensions.size() > 3) std::erase(dimensions, 1);
  if (dimensions.size() > 3) {
    throw SettingError("inputs", "{} has {} values an event, and cells have at most three axes; set \"shape\"",
                       input.label(), shape_text(input.dimensions()));
  }
  return shape_of(dimensions, layers_last);
}

/// The cells of `fine` under each value of a grid `own`, in the order in which a file stores the values.
std::vector<std::uint32_t> cells_under(Shape own, bool layers_last, Shape fine, int first_layer) {
  const int rows = fine.height / own.height;
  const int columns = fine.width / own.width;
  const int area = own.height * own.width;
  std::vector<std::uint32_t> cells;
  for (int value = 0; value < area * own.channels; ++value) {
    const int layer = first_layer + (layers_last ? value % own.channels : value / area);
    const int spot = layers_last ? value / own.channels : value % area;
    for (int part = 0; part < rows * columns; ++part) {
      const int y = spot / own.width * rows + part / columns;
      const int x = spot % own.width * columns + part % columns;
      cells.push_back((y * fine.width + x) * fine.channels + layer);
    }
  }
  return cells;
}

}  // namespace

CellMap::CellMap(std::span<const Column> inputs, const DataSpec& spec) {
  const bool all_flat = std::ranges::all_of(inputs, [](const Column& input) { return input.dimensions().size() < 2; });
  all_flat || !spec.shape.empty() ? join(inputs, spec) : stack(inputs, spec.layers_last);
  for (auto& placement : placements_) {
    placement.is_in_order = placement.spread == 1 && placement.cells.back() == placement.cells.size() - 1 &&
                            std::ranges::is_sorted(placement.cells);
  }
}

void CellMap::join(std::span<const Column> inputs, const DataSpec& spec) {
  std::size_t values = 0;
  for (const auto& input : inputs) values += input.width();
  const auto dimensions = spec.shape.empty() ? std::vector{values} : spec.shape;
  const double cells = std::accumulate(dimensions.begin(), dimensions.end(), 1.0, std::multiplies());
  if (cells != static_cast<double>(values) || cells > kMostCells) {
    throw SettingError("shape", "{}{} has {} an event, and \"shape\" is {}; make its product {}", inputs[0].label(),
                       inputs.size() > 1 ? " with the other inputs" : "", counted(values, "value"),
                       shape_text(dimensions), values);
  }
  shape_ = shape_of(dimensions, spec.layers_last);
  const auto all = cells_under(shape_, spec.layers_last, shape_, 0);
  auto next = all.begin();
  for (const auto& input : inputs) {
    placements_.push_back({.cells = {next, next + input.width()}});
    next += input.width();
  }
}

void CellMap::stack(std::span<const Column> inputs, bool layers_last) {
  std::int64_t height = 1;
  std::int64_t width = 1;
  int layers = 0;
  std::size_t values = 0;
  for (const auto& input : inputs) values += input.width();
  for (const auto& input : inputs) {
    if (input.dimensions().size() < 2) {
      throw SettingError("inputs", "{} is no grid, as other inputs are; move it to \"scalars\", or set shape = [{}]",
                         input.label(), values);
    }
    const auto own = shape_of(input, layers_last);
    height = std::lcm(height, own.height);
    width = std::lcm(width, own.width);
    layers += own.channels;
    if (1.0 * height * width * layers > std::min(kMostRefinement * values, kMostCells)) {
      throw SettingError("inputs",
                         "{} is {}, and shares no grid smaller than {} × {} with the inputs before it; "
                         "set shape = [{}] to join them as one flat row",
                         input.label(), shape_text(input.dimensions()), height, width, values);
    }
  }
  shape_ = {.height = static_cast<int>(height), .width = static_cast<int>(width), .channels = layers};
  int first_layer = 0;
  for (const auto& input : inputs) {
    const auto own = shape_of(input, layers_last);
    auto cells = cells_under(own, layers_last, shape_, first_layer);
    const auto spread = cells.size() / own.cells();
    placements_.push_back({.cells = std::move(cells), .spread = spread});
    first_layer += own.channels;
  }
}

void CellMap::place(std::size_t input, std::span<const float> values, float* cells) const {
  const auto& placement = placements_[input];
  if (placement.is_in_order) {
    std::ranges::copy(values, cells);
    return;
  }
  const float share = 1.0F / static_cast<float>(placement.spread);
  const auto* next = placement.cells.data();
  for (const float value : values) {
    for (std::size_t i = 0; i < placement.spread; ++i) cells[*next++] = value * share;
  }
}

std::vector<CellMap::Origin> CellMap::origins() const {
  std::vector<Origin> origins(shape_.cells());
  std::uint32_t first = 0;
  for (const auto& [cells, spread, is_in_order] : placements_) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      origins[cells[i]] = {static_cast<std::uint32_t>(first + i / spread), 1.0F / static_cast<float>(spread)};
    }
    first += cells.size() / spread;
  }
  return origins;
}

void scale_cells(std::span<float> cells, const DataSpec& spec) {
  if (spec.cell_scaling == CellScaling::none) return;
  for (float& cell : cells) {
    if (cell == 0) continue;
    const double size = std::abs(cell);
    const double scaled = spec.cell_scaling == CellScaling::log ? std::log1p(size / spec.log_offset) : std::sqrt(size);
    cell = std::copysign(static_cast<float>(scaled), cell);
  }
}

}  // namespace qrace::data
