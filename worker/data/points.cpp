#include "worker/data/points.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/error.hpp"
#include "worker/data/column.hpp"

namespace qrace::data {
namespace {

using Values = std::span<const double>;

constexpr std::string_view kCure = "qrace needs a grid of cells for each event, so bin them first: see `qrace convert`";
constexpr std::size_t kMostFeatures = 16;
constexpr std::size_t kFewestPoints = 16;

bool repeats_each_event(const Column& numbers) {
  std::size_t changes = 0;
  double last = NAN;
  numbers.read([&](std::size_t, Values values) {
    changes += values[0] != last;
    last = values[0];
  });
  return changes > 1 && changes <= numbers.events() / 2;
}

/// Whether it holds how many of `rows` each event has, or where each event's rows end.
bool divides_rows(const Column& counts, std::size_t rows) {
  double sum = 0;
  double last = 0;
  bool rises = true;
  counts.read([&](std::size_t, Values values) {
    sum += values[0];
    rises &= values[0] >= last;
    last = values[0];
  });
  return sum == static_cast<double>(rows) || (rises && last == static_cast<double>(rows));
}

/// Whether every event has some points and then only padding. A shower's empty rows are not so tidy.
bool is_padded(const Column& column, std::size_t point_axis) {
  const auto points = column.dimensions()[point_axis];
  const auto features = column.dimensions()[1 - point_axis];
  if (features < 3 || features > kMostFeatures || points < std::max(kFewestPoints, 2 * features)) return false;
  bool is_tidy = true;
  std::size_t padded = 0;
  column.read([&](std::size_t, Values values) {
    if (!is_tidy) return;
    const auto at = [&](std::size_t point, std::size_t feature) {
      return values[point_axis == 0 ? point * features + feature : feature * points + point];
    };
    const auto count_padding = [&](std::size_t point) {
      std::size_t count = 0;
      for (std::size_t i = 0; i < features; ++i) count += at(point, i) == values.back() || std::isnan(at(point, i));
      return count;
    };
    std::size_t end = points;
    while (end > 0 && count_padding(end - 1) == features) --end;
    padded += end < points;
    for (std::size_t point = 0; end < points && point < end; ++point) is_tidy &= count_padding(point) < features;
  });
  return is_tidy && padded > column.events() / 10;
}

}  // namespace

void reject_points(const H5::H5File& file, const EventItems& set, std::span<const Item> all) {
  const auto& widest = *std::ranges::max_element(set.items, {}, values_in);
  if (widest.shape.size() == 3) {
    const Column column(file, widest.name, "inputs", set.axis);
    if (is_padded(column, 0) || is_padded(column, 1)) {
      throw InputError("\"{}\" looks like a padded list of points for each event, whose order means nothing; {}",
                       widest.name, kCure);
    }
  }
  if (values_in(widest) > kMostFeatures) return;
  for (const auto& item : set.items) {
    if (numbers_events(item) && repeats_each_event(Column(file, item.name, "inputs", set.axis))) {
      throw InputError("\"{}\" repeats, so its rows are hits and not events; {}", item.name, kCure);
    }
  }
  for (const auto& item : all) {
    const bool may_count = item.is_usable && item.type.find("int") != std::string::npos && item.shape.size() == 1 &&
                           item.shape[0] > 1 && item.shape[0] <= set.axis.events / 2;
    if (may_count && divides_rows(Column(file, item.name, "inputs"), set.axis.events)) {
      throw InputError(R"("{}" shares out the rows of "{}" among events, so those are hits; {})", item.name,
                       widest.name, kCure);
    }
  }
}

}  // namespace qrace::data
