#include "common/study/axis.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/text.hpp"

namespace qrace::study {
namespace {

constexpr std::size_t kContinuousPoints = 1'000'000'000;

/// Rounding makes 0.1 + 0.2 the 0.3 that a user would type, and hides the last bits of this machine's `pow`. Both
/// would otherwise reach the candidate's name and seed.
double rounded(double value, int digits) { return std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr); }

Axis::Span read_span(Settings& range) {
  Axis::Span span{.is_log = range.flag("log", false), .is_whole = range.flag("whole", false)};
  span.from = range.number("from", span.is_log ? kPositive : Range{});
  span.to = range.number("to", {.least = span.from, .excludes_least = true});
  if (!std::isfinite(span.is_log ? span.to / span.from : span.to - span.from)) {
    throw SettingError("to", R"("from" and "to" are too far apart)");
  }
  return span;
}

/// The ends between which a continuous axis is uniform. Each whole number gets all that rounds to it.
std::pair<double, double> ends_of(const Axis::Span& span) {
  const double from = span.is_whole ? std::ceil(span.from) - 0.5 : span.from;
  const double to = span.is_whole ? std::floor(span.to) + 0.5 : span.to;
  return span.is_log ? std::pair(std::log(from), std::log(to)) : std::pair(from, to);
}

Json read_range(Settings& range, const Json& given) {
  const auto [from, to, is_log, is_whole] = read_span(range);
  if (range.has("count") && range.has("step")) {
    throw SettingError("count", R"(a range has either "count" or "step", or neither if it is continuous)");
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

std::size_t Axis::size() const { return span ? kContinuousPoints : values.size(); }

Axis::Value Axis::value_at(std::size_t position) const {
  const auto [from, to] = ends_of(*span);
  double value = std::lerp(from, to, (static_cast<double>(position) + 0.5) / kContinuousPoints);
  if (span->is_log) value = std::exp(value);
  if (span->is_whole) {
    const Json whole = canonical_number(std::round(value));
    return {whole, whole};
  }
  // Six digits, and more where the ends share some.
  const double shared = std::log10(std::max(std::abs(span->from), std::abs(span->to)) / (span->to - span->from));
  value = std::clamp(rounded(value, 6 + std::clamp(static_cast<int>(shared), 0, 10)), span->from, span->to);
  return {canonical_number(value), value};
}

std::optional<std::size_t> Axis::position_of(const Json& value) const {
  if (!span) {
    const auto found = std::ranges::find_if(values, [&](const Value& one) { return one.given == value; });
    return found == values.end() ? std::nullopt : std::optional<std::size_t>(found - values.begin());
  }
  if (!value.is_number() || value.get<double>() < span->from || value.get<double>() > span->to) return {};
  const auto [from, to] = ends_of(*span);
  const double place = span->is_log ? std::log(value.get<double>()) : value.get<double>();
  return static_cast<std::size_t>((place - from) / (to - from) * (kContinuousPoints - 1));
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
      if (table.has("values") || table.has("count") || table.has("step")) {
        values = table.has("values") ? table.any("values") : read_range(table, given);
      } else {
        axis.span = read_span(table);
        if (axis.span->is_whole && std::ceil(axis.span->from) > axis.span->to) {
          throw SettingError("whole", R"(no whole number lies between "from" and "to")");
        }
        axis.has_fractions = !axis.span->is_whole;
        values = Json::array({axis.value_at(0).written});
      }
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
