#include "worker/network/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "worker/data/spec.hpp"
#include "worker/network/loss.hpp"

namespace qrace {
namespace {

/// Units need no precision, and the cells of more events would cost a small network more than its training.
constexpr std::size_t kEventsForCells = 1024;

struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;
  float least = std::numeric_limits<float>::max();
  float most = std::numeric_limits<float>::lowest();

  void add(float value) { add({1, value, static_cast<double>(value) * value, value, value}); }
  void add(const Moments& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
    least = std::min(least, other.least);
    most = std::max(most, other.most);
  }
  double mean() const { return sum / count; }
  double spread() const { return least == most ? 0 : std::sqrt(std::max(0.0, squares / count - mean() * mean())); }
  /// Whether it has just one value besides 0.
  bool is_flag() const { return std::abs(squares - most * sum) <= 1e-9 * squares; }
};

Unit make_unit(double offset, double size) {
  // A quantity that did not vary in the subsample is measured by its own size, if it has one.
  constexpr double kSmallest = std::numeric_limits<float>::min();
  if (size < kSmallest) size = std::abs(offset) < kSmallest ? 1 : std::abs(offset);
  return {static_cast<float>(offset), static_cast<float>(size)};
}

Unit centred(const Moments& moments) { return make_unit(moments.mean(), moments.spread()); }

/// Keeps 0 at 0, so that what is proportional stays so, unless the values sit on a pedestal that hides their spread.
Unit proportional(const Moments& moments) {
  if (std::abs(moments.mean()) > 2 * moments.spread()) return centred(moments);
  return make_unit(0, std::sqrt(moments.squares / moments.count));
}

template <class Row>
std::vector<Moments> column_moments(std::span<const std::uint32_t> events, std::size_t columns, const Row& row_of) {
  std::vector<Moments> moments(columns);
  for (const auto event : events) {
    const float* row = row_of(event);
    for (std::size_t column = 0; column < columns; ++column) moments[column].add(row[column]);
  }
  return moments;
}

/// Deposits are never negative and often 0. They share one unit, since a unit of its own would blow up the noise of a
/// layer that is seldom hit. Other layers, such as the columns of a table, may each have another unit in the file.
bool are_deposits(std::span<const Moments> layers) {
  const auto is_negative = [](const Moments& layer) { return layer.least < 0; };
  const auto is_sparse = [](const Moments& layer) { return layer.least == 0 && !layer.is_flag(); };
  return std::ranges::none_of(layers, is_negative) &&
         2 * std::ranges::count_if(layers, is_sparse) > std::ranges::count_if(layers, &Moments::most);
}

std::vector<Unit> cell_units(const Dataset& data, std::span<const std::uint32_t> events) {
  const Shape shape = data.layout.shape;
  const auto cells =
      column_moments(events, shape.cells(), [&](auto event) { return &data.cells[event * shape.cells()]; });
  std::vector<Moments> layers(shape.layers);
  Moments all;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    layers[cell % layers.size()].add(cells[cell]);
    all.add(cells[cell]);
  }
  std::vector<Unit> units(layers.size(), proportional(all));
  if (!are_deposits(layers)) std::ranges::transform(layers, units.begin(), proportional);
  return units;
}

std::vector<Unit> output_units(const Dataset& data, std::span<const std::uint32_t> events) {
  const DataLayout& layout = data.layout;
  std::vector<Unit> units(layout.outputs);
  if (classifies(layout.loss)) return units;
  const auto targets =
      column_moments(events, units.size(), [&](auto event) { return &data.targets[event * units.size()]; });
  std::ranges::transform(targets, units.begin(), is_relative(layout.loss) ? proportional : centred);
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (!is_relative(layout.loss) || units[i].offset != 0) continue;
    // A relative loss cares as much for the small targets, which the root mean square would leave too near zero.
    double logarithms = 0;
    for (const auto event : events) logarithms += std::log(std::abs(data.targets[event * units.size() + i]));
    units[i] = make_unit(0, std::exp(logarithms / static_cast<double>(events.size())));
  }
  return units;
}

/// The weighted penalty of being one unit off.
double typical_penalty(const Dataset& data, std::span<const std::uint32_t> events, std::span<const Unit> outputs) {
  double weight = 0;
  for (const auto event : events) weight += event_weight(data, event);
  weight = weight > 0 ? weight / static_cast<double>(events.size()) : 1;
  const Loss loss = data.layout.loss;
  if (classifies(loss)) return weight;
  double sum = 0;
  for (const Unit unit : outputs) {
    const double target = unit.offset != 0 ? unit.offset : unit.size;
    sum += penalty<double>(loss, target + unit.size, target).value;
  }
  return weight * sum / static_cast<double>(outputs.size());
}

}  // namespace

Scaling learn_scaling(const Dataset& data, Extras& extras, std::span<const std::uint32_t> events) {
  const auto few = events.first(std::min(events.size(), kEventsForCells));
  Scaling scaling{.cells = cell_units(data, few), .outputs = output_units(data, events)};
  const auto row_of = [&](auto event) { return extras.of(event).data(); };
  for (const auto& column : column_moments(few, extra_columns(data.layout), row_of)) {
    scaling.extras.push_back(proportional(column));
  }
  scaling.penalty = typical_penalty(data, events, scaling.outputs);
  return scaling;
}

}  // namespace qrace
