#include "common/base/duration.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

namespace qrace {
namespace {

constexpr std::int64_t kMinute = 60;
constexpr std::int64_t kHour = 60 * kMinute;
constexpr std::int64_t kDay = 24 * kHour;

/// Numbers, and what follows each: "1h30m" is {1, 30} and {"h", "m"}.
struct Fields {
  std::vector<double> numbers;
  std::vector<std::string> suffixes;
};

std::optional<Fields> split_fields(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  Fields fields;
  while (!text.empty()) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (error != std::errc{} || kDigits.find(text[0]) == std::string_view::npos) return {};
    text.remove_prefix(end - text.begin());
    const auto suffix = text.substr(0, text.find_first_of(kDigits));
    fields.numbers.push_back(number);
    fields.suffixes.push_back(boost::to_lower_copy(boost::trim_copy(std::string(suffix))));
    text.remove_prefix(suffix.size());
  }
  return fields;
}

/// The seconds in a unit of each field, or nothing if the suffixes are of no known form.
std::vector<std::int64_t> units_of(const std::vector<std::string>& suffixes) {
  const auto form = boost::join(suffixes, "#");
  if (form == ":#") return {kMinute, 1};
  if (form == ":#:#") return {kHour, kMinute, 1};
  if (form == "-#" || form == "-#:#" || form == "-#:#:#") return {kDay, kHour, kMinute, 1};

  constexpr std::array<std::pair<std::string_view, std::int64_t>, 5> kUnits{
      {{"d", kDay}, {"h", kHour}, {"m", kMinute}, {"min", kMinute}, {"s", 1}}};
  std::vector<std::int64_t> units;
  for (const auto& suffix : suffixes) {
    for (const auto& [name, seconds] : kUnits) {
      if (suffix == name) units.push_back(seconds);
    }
  }
  return units;
}

}  // namespace

std::optional<double> parse_duration(std::string_view text) {
  const auto fields = split_fields(text);
  if (!fields || fields->numbers.empty()) return {};
  const auto units = units_of(fields->suffixes);
  if (units.size() < fields->numbers.size()) return {};
  double seconds = 0;
  for (std::size_t i = 0; i < fields->numbers.size(); ++i) seconds += fields->numbers[i] * units[i];
  return seconds;
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.2g} s", seconds);
  const auto whole = std::llround(seconds);
  if (whole < kMinute) return fmt::format("{} s", whole);
  if (whole < kHour) return fmt::format("{} min {} s", whole / kMinute, whole % kMinute);
  if (whole < kDay) return fmt::format("{} h {} min", whole / kHour, whole % kHour / kMinute);
  return fmt::format("{} d {} h", whole / kDay, whole % kDay / kHour);
}

}  // namespace qrace
