#include "common/base/settings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

#include "common/base/text.hpp"

namespace qrace {
namespace {

constexpr double kLargestExactInteger = 0x1p53;

bool is_whole(double value) { return value == std::trunc(value) && std::abs(value) <= kLargestExactInteger; }

bool contains(Range range, double value) {
  return std::isfinite(value) && (range.excludes_least ? value > range.least : value >= range.least) &&
         (range.excludes_most ? value < range.most : value <= range.most);
}

std::string describe(Range range) {
  std::vector<std::string> limits;
  if (std::isfinite(range.least)) {
    limits.push_back(fmt::format(" {} {}", range.excludes_least ? "above" : "of at least", range.least));
  }
  if (std::isfinite(range.most)) {
    limits.push_back(fmt::format(" {} {}", range.excludes_most ? "below" : "at most", range.most));
  }
  return fmt::format("{}", fmt::join(limits, " and"));
}

[[noreturn]] void reject(std::string_view key, const Json& value, std::string_view expected) {
  // JSON would print an infinity as null.
  const auto shown = value.is_number_float() ? fmt::format("{}", value.get<double>()) : json_text(value);
  throw SettingError(key, "\"{}\" is {}; it must be {}", key, shown, expected);
}

}  // namespace

std::string json_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json canonical_number(double value) { return is_whole(value) ? Json(static_cast<std::int64_t>(value)) : Json(value); }

Settings::Settings(Json given, std::string table) : given_(std::move(given)), table_(std::move(table)) {
  if (given_.is_null()) given_ = Json::object();
}

const Json* Settings::find(std::string_view key, bool optional) {
  if (std::ranges::find(known_, key) == known_.end()) known_.emplace_back(key);
  if (const auto found = given_.find(key); found != given_.end()) return &*found;
  if (optional) return nullptr;
  for (const auto& other : unread()) {
    if (const auto hint = did_you_mean(other, std::array{std::string(key)}); !hint.empty()) {
      throw SettingError(other, "unknown key \"{}\" in {}{}", other, table_, hint);
    }
  }
  throw SettingError(key, "{} needs \"{}\"; add a line that sets it", table_, key);
}

bool Settings::has(std::string_view key) { return find(key, true) != nullptr; }

double Settings::number(std::string_view key, Range range, std::optional<double> fallback) {
  const Json* value = find(key, fallback.has_value());
  if (value && !(value->is_number() && contains(range, value->get<double>()))) {
    reject(key, *value, "a number" + describe(range));
  }
  const double result = value ? value->get<double>() : *fallback;
  resolve_as(key, canonical_number(result));
  return result;
}

std::int64_t Settings::whole(std::string_view key, Range range, std::optional<std::int64_t> fallback) {
  const Json* value = find(key, fallback.has_value());
  if (value && !(value->is_number() && is_whole(value->get<double>()) && contains(range, value->get<double>()))) {
    const bool huge = value->is_number() && std::abs(value->get<double>()) > kLargestExactInteger;
    reject(key, *value, "a whole number" + describe(range) + (huge ? ", with at most 15 digits" : ""));
  }
  const auto result = value ? value->get<std::int64_t>() : *fallback;
  resolve_as(key, result);
  return result;
}

bool Settings::flag(std::string_view key, std::optional<bool> fallback) {
  const Json* value = find(key, fallback.has_value());
  if (value && !value->is_boolean()) reject(key, *value, "true or false, without quotes");
  const bool result = value ? value->get<bool>() : *fallback;
  resolve_as(key, result);
  return result;
}

std::string Settings::text(std::string_view key, std::optional<std::string_view> fallback) {
  const Json* value = find(key, fallback.has_value());
  if (value && !value->is_string()) reject(key, *value, "one text in quotes");
  auto result = value ? value->get<std::string>() : std::string(*fallback);
  resolve_as(key, result);
  return result;
}

std::vector<std::string> Settings::texts(std::string_view key) {
  const Json& value = *find(key, false);
  const Json list = value.is_array() ? value : Json::array({value});
  if (list.empty() || !std::all_of(list.begin(), list.end(), [](const Json& item) { return item.is_string(); })) {
    reject(key, value, "a text in quotes, or a list of them");
  }
  resolve_as(key, list);
  return list.get<std::vector<std::string>>();
}

std::size_t Settings::choice(std::string_view key, std::span<const std::string_view> names,
                             std::optional<std::size_t> fallback) {
  std::size_t position = fallback.value_or(0);
  if (const Json* value = find(key, fallback.has_value())) {
    const auto given = value->is_string() ? value->get<std::string>() : "";
    position = std::ranges::find_if(names, [&](auto name) { return boost::iequals(name, given); }) - names.begin();
    if (position == names.size()) reject(key, *value, fmt::format("one of \"{}\"", fmt::join(names, "\", \"")));
  }
  resolve_as(key, names[position]);
  return position;
}

const Json& Settings::any(std::string_view key) {
  const Json& value = *find(key, false);
  resolve_as(key, value.is_number_float() ? canonical_number(value.get<double>()) : value);
  return value;
}

void Settings::resolve_as(std::string_view key, Json value) { resolved_[key] = std::move(value); }

std::vector<std::string> Settings::unread() const {
  std::vector<std::string> keys;
  for (const auto& item : given_.items()) {
    if (std::ranges::find(known_, item.key()) == known_.end()) keys.push_back(item.key());
  }
  return keys;
}

void Settings::reject_unknown(std::span<const std::string> excused) const {
  for (const auto& key : unread()) {
    if (std::ranges::find(excused, key) != excused.end()) continue;
    auto cure = did_you_mean(key, known_);
    if (cure.empty()) cure = fmt::format("; the keys here are {}", fmt::join(known_, ", "));
    throw SettingError(key, "unknown key \"{}\" in {}{}", key, table_, cure);
  }
}

}  // namespace qrace
