#include "worker/data/read.hpp"

#include <algorithm>
#include <cmath>

#include "worker/data/empty.hpp"

namespace qrace::data {
namespace {

template <class Number>
bool is_bad(Number value) {
  return !(std::abs(static_cast<float>(value)) < INFINITY);
}

/// Reads the event again, as a float has lost a value that is too large for it.
[[noreturn]] void reject_event(const Column& column, std::size_t bad_event, std::string_view cure) {
  column.read([&](std::size_t event, std::span<const double> values) {
    const auto bad = event == bad_event ? std::ranges::find_if(values, is_bad<double>) : values.end();
    if (bad == values.end()) return;
    const char* nan = column.array().has_masks() ? "missing (its _FillValue or missing_value)" : "NaN";
    throw InputError("{} is {} at event {}{}; {}", column.label(),
                     std::isnan(*bad)   ? nan
                     : std::isinf(*bad) ? "infinite"
                                        : fmt::format("{}", *bad),
                     event, std::isfinite(*bad) ? ", too large for a 32-bit float" : "", cure);
  });
  throw InputError("{} changed while it was read; wait until the file is complete", column.label());
}

/// Visits the events that pass, with their number in the file and among those that pass. Their values fit a float.
template <class Number, class Visit>
std::vector<Content> read_checked(const Column& column, const Selection& selection, const Visit& visit) {
  std::size_t row = 0;
  std::vector<Content> contents;
  column.read_as<Number>(
      [&](std::size_t event, std::span<const Number> values) {
        if (!selection.has(event)) return;
        unsigned bad = 0;  // Without an early exit, the loop is vectorised.
        for (const Number value : values) bad |= is_bad(value);
        if (bad) reject_event(column, event, selection.cure);
        visit(event, row++, values);
      },
      &contents);
  return contents;
}

}  // namespace

void read_table(std::span<const Column> columns, const Selection& selection, float* table, const Convert& convert) {
  const auto width = width_of(columns);
  for (const auto& column : columns) {
    const auto store = [&](std::size_t event, std::size_t row, std::span<const double> values) {
      for (std::size_t i = 0; i < values.size(); ++i) table[row * width + i] = convert(column, event, values[i]);
    };
    check_written(column, read_checked<double>(column, selection, store), selection);
    table += column.width();
  }
}

void read_inputs(const Source& source, const CellMap& map, const Selection& selection, float* cells, float* scalars) {
  const auto width = map.shape().cells();
  std::vector<bool> empty(source.events(), true);
  for (std::size_t input = 0; input < source.inputs.size(); ++input) {
    const auto place = [&](std::size_t, std::size_t row, std::span<const float> values) {
      map.place(input, values, cells + row * width);
    };
    const auto contents = read_checked<float>(source.inputs[input], selection, place);
    check_written(source.inputs[input], contents, selection);
    for (std::size_t event = 0; event < empty.size(); ++event) {
      if (contents[event] == Content::values) empty[event] = false;
    }
  }
  check_few_empty(source.inputs, empty, selection);
  read_table(source.scalars, selection, scalars, [](const Column&, std::size_t, double value) { return value; });
}

}  // namespace qrace::data
