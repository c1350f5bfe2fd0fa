#include "worker/nn/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "worker/data/spec.hpp"
#include "worker/nn/loss.hpp"

namespace qrace::nn {
namespace {

double where(bool condition, double yes, double no) { return condition ? yes : no; }
#include "worker/nn/formulas-inl.hpp"

// Units need no precision, and a look at every cell would cost a small network more than its training.
constexpr std::size_t kLeastEvents = 128;
constexpr std::size_t kEnoughCells = 100'000;
constexpr std::size_t kEnoughEvents = 2048;

/// A flat row this long may be a calorimeter's cells: 5 × 5 of them.
constexpr std::size_t kFewestFlatCells = 25;
/// A shared unit is at most this many times a channel's usual value, if it has enough values to tell that by.
constexpr double kMostShrinkage = 10;
constexpr double kFewestHits = 10;

struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;
  float least = std::numeric_limits<float>::max();
  float most = std::numeric_limits<float>::lowest();
  double hits = 0;  ///< The values that are not 0.

  void add(float value) { add({1, value, static_cast<double>(value) * value, value, value, value == 0 ? 0.0 : 1.0}); }
  void add(const Moments& other) {
    count += other.count;
    hits += other.hits;
    sum += other.sum;
    squares += other.squares;
    least = std::min(least, other.least);
    most = std::max(most, other.most);
  }
  double mean() const { return least == most ? least : sum / count; }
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

/// The unit in which the values have a root mean square of 1.
Unit about(double offset, const Moments& moments) {
  return make_unit(offset, std::hypot(moments.mean() - offset, moments.spread()));
}

Unit centred(const Moments& moments) { return about(moments.mean(), moments); }

bool has_pedestal(const Moments& moments) { return std::abs(moments.mean()) > 2 * moments.spread(); }

/// Keeps 0 at 0, so that what is proportional stays so, unless a pedestal would hide the spread.
Unit proportional(const Moments& moments) { return has_pedestal(moments) ? centred(moments) : about(0, moments); }

template <class Row>
std::vector<Moments> column_moments(std::span<const std::uint32_t> events, std::size_t columns, const Row& row_of) {
  std::vector<Moments> moments(columns);
  for (const auto event : events) {
    const float* row = row_of(event);
    for (std::size_t column = 0; column < columns; ++column) moments[column].add(row[column]);
  }
  return moments;
}

/// Whether the channels may be parts of one detector. Layers of deposits are never negative and often 0. Flat cells can
/// be told from a table only by their number, as noise and pedestals hide all else.
bool may_be_deposits(data::Shape shape, std::span<const Moments> channels) {
  if (shape.height * shape.width == 1) return channels.size() >= kFewestFlatCells;
  const auto is_negative = [](const Moments& channel) { return channel.least < 0; };
  const auto is_sparse = [](const Moments& channel) { return channel.least == 0 && !channel.is_flag(); };
  return std::ranges::none_of(channels, is_negative) &&
         2 * std::ranges::count_if(channels, is_sparse) > std::ranges::count_if(channels, &Moments::most);
}

/// Deposits share one unit, since a unit of its own would blow up the noise of a cell that is seldom hit. But they may
/// be no deposits after all, and have unlike units in the file, so the sharing never shrinks a channel out of sight.
void share_size(std::span<const Moments> channels, std::span<Unit> units) {
  double squares = 0;
  for (std::size_t i = 0; i < units.size(); ++i) {
    if (channels[i].spread() > 0) squares += double{units[i].size} * units[i].size;
  }
  const double shared = std::sqrt(squares / static_cast<double>(units.size()));
  for (std::size_t i = 0; i < units.size(); ++i) {
    const Moments& channel = channels[i];
    const double most =
        channel.hits < kFewestHits ? shared : kMostShrinkage * units[i].size * std::sqrt(channel.count / channel.hits);
    units[i] = make_unit(units[i].offset, std::min(shared, most));
  }
}

std::vector<Unit> cell_units(const data::Dataset& data, std::span<const std::uint32_t> events, CellScaling cell_scaling,
                             float log_offset) {
  const data::Shape shape = data.layout.shape;
  std::vector<float> row;
  const auto cells = column_moments(events, shape.cells(), [&](auto event) {
    const auto stored = data.cells.subspan(event * shape.cells(), shape.cells());
    if (cell_scaling == CellScaling::none) return stored.data();
    row.resize(stored.size());
    with_constant<CellScaling::sqrt>(cell_scaling, [&](auto kind) {
      std::ranges::transform(stored, row.begin(), [&](double cell) {
        return cell == 0 ? 0.0F : static_cast<float>(scaled_cell<kind()>(cell, log_offset));
      });
    });
    return std::as_const(row).data();
  });
  std::vector<Moments> channels(shape.channels);
  for (std::size_t cell = 0; cell < cells.size(); ++cell) channels[cell % channels.size()].add(cells[cell]);
  std::vector<Unit> units(channels.size());
  std::ranges::transform(channels, units.begin(), proportional);
  if (units.size() > 1 && may_be_deposits(shape, channels)) share_size(channels, units);
  return units;
}

/// Whether a target would be nearer to 0 than to its mean in an event whose cells add up to `origin`, going by a
/// straight line. So it is with an energy, and a network then needs no large bias, which would take long to learn.
template <class Target, class Sum>
bool grows_from_zero(std::span<const std::uint32_t> events, const Target& target_of, const Sum& sum_of, double origin) {
  Moments targets;
  Moments sums;
  for (const auto event : events) {
    targets.add(target_of(event));
    sums.add(sum_of(event));
  }
  if (sums.spread() == 0) return false;
  double covariance = 0;
  for (const auto event : events) covariance += (target_of(event) - targets.mean()) * (sum_of(event) - sums.mean());
  const double fall = covariance / targets.count / sums.spread() * (sums.mean() - origin) / sums.spread();
  return std::abs(targets.mean() - fall) < std::abs(fall);
}

Unit output_unit(const data::Dataset& data, Extras& extras, std::span<const std::uint32_t> events, Objective objective,
                 int output, double origin) {
  const data::DataLayout& layout = data.layout;
  if (data::classifies(layout.loss)) return {};
  const auto target_of = [&](std::size_t event) { return data.targets[event * layout.targets + output]; };
  const auto sum_of = [&](std::uint32_t event) { return extras.of(event)[sum_column(layout)]; };
  Moments targets;
  for (const auto event : events) targets.add(objective.log_targets ? std::log(target_of(event)) : target_of(event));
  if (objective.log_targets) return centred(targets);

  const bool grows = grows_from_zero(events, target_of, sum_of, origin);
  if (!is_relative(objective.loss)) return grows ? about(0, targets) : centred(targets);
  if (!grows && has_pedestal(targets)) return centred(targets);
  // A relative loss cares as much for the small targets, which the root mean square would leave too near zero.
  double logarithms = 0;
  for (const auto event : events) logarithms += std::log(std::abs(target_of(event)));
  return make_unit(0, std::exp(logarithms / targets.count));
}

/// The weighted penalty of being one unit off.
double typical_penalty(const data::Dataset& data, data::Loss loss, std::span<const std::uint32_t> events,
                       std::span<const Unit> outputs) {
  double weight = 0;
  for (const auto event : events) weight += event_weight(data, event);
  weight = weight > 0 ? weight / static_cast<double>(events.size()) : 1;
  if (data::classifies(loss)) return weight;
  double sum = 0;
  for (const Unit unit : outputs) {
    const double target = unit.offset != 0 ? unit.offset : unit.size;
    sum += penalty<double>(loss, target + unit.size, target).value;
  }
  return weight * sum / static_cast<double>(outputs.size());
}

}  // namespace

Scaling learn_scaling(const data::Dataset& data, Extras& extras, std::span<const std::uint32_t> events,
                      const Architecture& architecture, data::Loss loss) {
  const data::DataLayout& layout = data.layout;
  const auto first = [&](std::size_t count) { return events.first(std::min(events.size(), count)); };
  const auto few = first(std::max(kLeastEvents, kEnoughCells / layout.shape.cells()));
  Scaling scaling{.cells = cell_units(data, few, CellScaling::none, 1)};
  // The sum of cells that the network sees as zeros.
  double origin = 0;
  for (const Unit unit : scaling.cells) origin += double{unit.offset} * layout.shape.height * layout.shape.width;
  if (architecture.cell_scaling != CellScaling::none) {
    scaling.cells = cell_units(data, few, architecture.cell_scaling, architecture.log_offset);
  }

  const auto some = first(kEnoughEvents);
  const auto columns = column_moments(some, extra_columns(layout), [&](auto event) { return extras.of(event).data(); });
  std::ranges::transform(columns, std::back_inserter(scaling.extras), proportional);
  scaling.extras[sum_column(layout)] = about(origin, columns[sum_column(layout)]);
  for (int output = 0; output < layout.outputs; ++output) {
    scaling.outputs.push_back(output_unit(data, extras, some, {loss, architecture.log_targets}, output, origin));
  }
  scaling.penalty = typical_penalty(data, loss, events, scaling.outputs);
  return scaling;
}

}  // namespace qrace::nn
