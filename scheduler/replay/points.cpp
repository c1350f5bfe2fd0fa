#include "scheduler/replay/points.hpp"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <charconv>
#include <cmath>

namespace qrace {
namespace {

constexpr const char* kSeparators = " \t,;/|*";

Json number_or_text(const std::string& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(number) ? Json(number) : Json(text);
}

}  // namespace

std::vector<Json> points_of(std::span<const std::string> names) {
  const bool are_codes = std::ranges::all_of(names, [&](const std::string& name) {
    return name.size() == names[0].size() && name.find_first_of(kSeparators) == std::string::npos &&
           name.find('=') == std::string::npos;
  });
  std::vector<Json> points;
  for (const std::string& name : names) {
    Json& point = points.emplace_back(Json::object());
    if (are_codes) {
      for (std::size_t i = 0; i < name.size(); ++i) point[std::to_string(i)] = name.substr(i, 1);
      continue;
    }
    std::vector<std::string> words;
    boost::split(words, name, boost::is_any_of(kSeparators));
    for (const std::string& word : words) {
      const auto equals = word.find('=');
      point[word.substr(0, equals)] =
          equals == std::string::npos ? Json(true) : number_or_text(word.substr(equals + 1));
    }
  }
  return points;
}

}  // namespace qrace
