#include "common/study/axis.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"

namespace qrace::study {
namespace {

/// Rounding makes 0.1 + 0.2 the 0.3 that a user would type, and hides the last bits of this machine's `pow`. Both
/// would otherwise reach the candidate's name and seed.
double rounded(double value, int digits) { return std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr); }

Json read_range(Settings& range, const Json& given) {
  const bool is_log = range.flag("log", false);
  const bool is_whole = range.flag("whole", false);
  const double from = range.number("from", is_log ? kPositive : Range{});
  const double to = range.number("to", {.least = from, .excludes_least = true});
  if (range.has("count") == range.has("step")) {
    range.reject_unknown();
    throw SettingError("count", R"(a range needs either "count" or "step")");
  }
  const double span = is_log ? std::log(to / from) : to - from;
  double step = 0;
  if (range.has("count")) {
    step = span / static_cast<double>(range.whole("count", {.least = 2, .most = kMostCandidates}) - 1);
  } else {
    step =
        is_log ? std::log(range.number("step", {.least = 1, .excludes_least = true})) : range.number("step", kPositive);
  }
  const double steps = std::floor(span / step + 1e-9);
  if (!(steps < kMostCandidates)) {
    throw SettingError("step", "it has more than {} values; raise \"step\"", with_commas(kMostCandidates));
  }

  Json values = Json::array();
  for (int i = 0; i <= steps; ++i) {
    double value = is_log ? from * std::exp(i * step) : from + i * step;
    if (std::abs(value) < 1e-9 * step && !is_log) value = 0;
    value = is_whole ? std::round(rounded(value, 12)) : rounded(value, is_log && range.has("count") ? 6 : 12);
    if (values.empty() || values.back() != value) values.push_back(value);
  }
  const auto is_integer = [](const Json& value) { return canonical_number(value).is_number_integer(); };
  const bool has_point = given.at("from").is_number_float() || given.at("to").is_number_float();
  return is_whole || (!has_point && std::all_of(values.begin(), values.end(), is_integer)) ? canonical("", values)
                                                                                           : values;
}

}  // namespace

Json canonical(const std::string& key, Json value) {
  if (value.is_structured()) {
    for (auto& item : value) item = canonical(key, item);
  } else if (value.is_number_float()) {
    const auto number = value.get<double>();
    if (!std::isfinite(number)) throw SettingError(key, "\"{}\" has {}; it must be a finite number", key, number);
    return canonical_number(number);
  }
  return value;
}

Axis read_axis(const std::string& key, const Json& given) {
  Axis axis{.key = key};
  Json values = given;
  if (given.is_object()) {
    try {
      Settings table(given, "its table");
      if (table.has("when")) axis.when = parse_condition(table.text("when"), "when");
      if (!table.has("values") && !table.has("from") && !table.has("to")) {
        throw SettingError(key, "a table here is {{values = […]}} or {{from = …, to = …, count = …}}");
      }
      values = table.has("values") ? table.any("values") : read_range(table, given);
      table.reject_unknown();
    } catch (const SettingError& error) {
      throw SettingError(key, "in \"{}\": {}", key, error.what());
    }
  }
  axis.varies = values.is_array();
  if (!axis.varies) values = Json::array({values});
  if (values.empty()) throw SettingError(key, "\"{}\" is an empty list; give it a value, or remove it", key);
  for (const auto& item : values) {
    auto& value = axis.values.emplace_back(Axis::Value{.given = canonical(key, item), .written = item});
    axis.has_fractions |= value.given.is_number_float();
    if (item.is_string() && item.get_ref<const std::string&>().find_first_of("{}") != std::string::npos) {
      value.pattern.emplace(item.get_ref<const std::string&>(), key);
    }
  }
  return axis;
}

}  // namespace qrace::study
