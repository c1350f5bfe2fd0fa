#include "worker/data/column.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>

#include "common/base/settings.hpp"

namespace qrace::data {
namespace {

using Values = std::span<const double>;

double sum(Values values) { return std::accumulate(values.begin(), values.end(), 0.0); }
double norm(Values values) { return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0)); }
double argmax(Values values) {
  // A NaN must reach the checks.
  return std::isnan(sum(values)) ? NAN : static_cast<double>(std::ranges::max_element(values) - values.begin());
}

struct Reduction {
  std::string_view opening;
  double (*reduce)(Values);
};
constexpr std::array<Reduction, 3> kReductions{{{"norm(", norm}, {"sum(", sum}, {"argmax(", argmax}}};

std::optional<std::size_t> parse_place(std::string_view text) {
  std::size_t place = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), place);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(place) : std::nullopt;
}

/// For a name that is no dataset's, and looks like an expression.
std::string_view syntax_hint(std::string_view name) {
  if (name.ends_with(']') && name.find_first_of(",-", name.rfind('[')) != std::string_view::npos) {
    return " (pick columns as name[0] or name[0:2])";
  }
  if (name.ends_with(')') && name.find('(') < name.find(' ')) {
    return " (the only functions are norm, sum and argmax; a cut on abs(x) is written -1 < x < 1)";
  }
  return "";
}

Array open_array(const H5::H5File& file, std::string_view name, std::string_view key, EventAxis axis) {
  try {
    return {file, std::string(name), axis};
  } catch (const InputError& error) {
    throw SettingError(key, "{}{}", error.what(), syntax_hint(name));
  }
}

}  // namespace

struct Column::Parts {
  std::string name;
  std::optional<std::size_t> from;  ///< Set if it has an index.
  std::optional<std::size_t> to;    ///< Unset for "to the end".
  double (*reduce)(Values) = nullptr;
};

Column::Parts Column::parse(std::string_view text) {
  Parts parts{.name = std::string(text)};
  for (const auto& [opening, reduce] : kReductions) {
    if (!text.starts_with(opening) || !text.ends_with(')')) continue;
    parts = {.name = std::string(text.substr(opening.size(), text.size() - opening.size() - 1)), .reduce = reduce};
  }
  const auto bracket = parts.name.rfind('[');
  if (bracket == std::string_view::npos || !parts.name.ends_with(']')) return parts;
  const auto index = parts.name.substr(bracket + 1, parts.name.size() - bracket - 2);
  const auto colon = index.find(':');
  const auto from = colon == 0 ? 0 : parse_place(index.substr(0, colon));
  if (!from) return parts;  // The brackets belong to the name: "energy [GeV]".
  const auto to = colon == std::string_view::npos ? *from + 1 : parse_place(index.substr(colon + 1));
  if (!to && !index.ends_with(':')) return parts;
  return {parts.name.substr(0, bracket), from, to, parts.reduce};
}

Column::Parts Column::find_in_frame(const H5::H5File& file, Parts parts) {
  if (parts.from) return parts;
  // A column's own name may have a slash.
  for (auto slash = parts.name.find('/', 1); slash != std::string::npos; slash = parts.name.find('/', slash + 1)) {
    const auto frame = parts.name.substr(0, slash);
    try {
      for (const auto& column : frame_columns(file.openGroup(frame))) {
        if (column.name != parts.name.substr(slash + 1)) continue;
        return {frame + '/' + column.block, column.place, column.place + 1, parts.reduce};
      }
    } catch (const H5::Exception&) {
      break;  // It is no group; Array says what it is.
    }
  }
  return parts;
}

Column::Column(const H5::H5File& file, const std::string& text, std::string_view key, EventAxis axis)
    : Column(file, text, key, axis, find_in_frame(file, parse(text))) {}

Column::Column(const H5::H5File& file, const std::string& text, std::string_view key, EventAxis axis,
               const Parts& parts)
    : text_(text),
      key_(key),
      label_(fmt::format("{}: \"{}\"", file.getFileName(), text)),
      array_(open_array(file, parts.name, key, axis)),
      count_(product(array_.dimensions())),
      reduce_(parts.reduce),
      dimensions_(array_.dimensions()) {
  if (parts.from) {
    std::erase(dimensions_, 1);
    if (dimensions_.empty()) dimensions_ = {1};
    const auto places = dimensions_[0];
    const auto to = parts.to.value_or(places);
    if (*parts.from >= to || to > places) {
      throw SettingError(key, "{} asks for columns that are not there; they count from 0 to {}", label_, places - 1);
    }
    first_ = *parts.from * (count_ / places);
    dimensions_[0] = to - *parts.from;
    count_ = product(dimensions_);
    std::erase(dimensions_, 1);
  }
  if (reduce_) dimensions_.clear();
}

template <class Number>
void Column::read_as(const Array::Visit<Number>& visit, std::vector<Content>* contents) const {
  if (!reduce_) {
    return array_.read<Number>(
        [&](std::size_t event, std::span<const Number> all) { visit(event, all.subspan(first_, count_)); }, contents);
  }
  array_.read<double>(
      [&](std::size_t event, Values all) {
        const auto value = static_cast<Number>(reduce_(all.subspan(first_, count_)));
        visit(event, {&value, 1});
      },
      contents);
}

template void Column::read_as(const Array::Visit<float>&, std::vector<Content>*) const;
template void Column::read_as(const Array::Visit<double>&, std::vector<Content>*) const;

}  // namespace qrace::data
