#include "common/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace qrace {
namespace {

/// Levenshtein's distance, ignoring letter case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const bool differs = std::tolower(letter) != std::tolower(static_cast<unsigned char>(to[j - 1]));
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + differs}));
    }
  }
  return row.back();
}

}  // namespace

std::string with_commas(std::uint64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string percent(double fraction) { return fmt::format("{:.10g}%", 100 * fraction); }

std::string in_bytes(double bytes) {
  constexpr std::array kUnits{"bytes", "kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
}

std::string csv_text(std::string_view text) {
  constexpr std::string_view kFormulaSigns = "=+-@";
  const auto first = text.find_first_not_of(" \t\r\n");
  const bool formula = first != std::string_view::npos && kFormulaSigns.find(text[first]) != std::string_view::npos;
  auto safe = (formula ? "'" : "") + std::string(text);
  if (text.find_first_of("\",;\t\r\n") == std::string_view::npos) return safe;
  return fmt::format("\"{}\"", boost::replace_all_copy(safe, "\"", "\"\""));
}

std::string did_you_mean(std::string_view word, std::span<const std::string> known) {
  const auto distance = [&](const std::string& other) { return edit_distance(word, other); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end() || distance(*nearest) > (word.size() + 1) / 3) return {};
  return fmt::format("; did you mean \"{}\"?", *nearest);
}

}  // namespace qrace
