// What plots call candidates and their settings.
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <iterator>
#include <set>

#include "scheduler/report/figures/figures.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/plot/markup.hpp"

namespace qrace {
namespace {

constexpr std::size_t kLongestValue = 24;

/// The value that the trainer got, where the axis has a template.
const Json& resolved(const Digest& digest, const ParameterColumn& axis, std::uint32_t candidate) {
  const auto& parameters = digest.columns.parameters;
  const auto found = std::ranges::find(parameters, axis.key, &ParameterColumn::key);
  return (found == parameters.end() || found->value_of(candidate).is_null() ? axis : *found).value_of(candidate);
}

/// The words of `text` between those that it shares with `other` at either end: "… +sum …".
std::string changed_words(const std::string& text, const std::string& other) {
  std::vector<std::string> own;
  std::vector<std::string> theirs;
  boost::split(own, text, boost::is_space());
  boost::split(theirs, other, boost::is_space());
  const auto [own_begin, their_begin] = std::mismatch(own.begin(), own.end(), theirs.begin(), theirs.end());
  const auto [own_end, their_end] = std::mismatch(own.rbegin(), std::reverse_iterator(own_begin), theirs.rbegin(),
                                                  std::reverse_iterator(their_begin));
  if (own_begin == own_end.base()) {
    return their_begin == their_end.base() ? text
                                           : fmt::format("without {}", fmt::join(their_begin, their_end.base(), " "));
  }
  return fmt::format("{}{}{}", own_begin == own.begin() ? "" : "… ", fmt::join(own_begin, own_end.base(), " "),
                     own_end == own.rbegin() ? "" : " …");
}

}  // namespace

std::string label_of(const Json& value) {
  if (value.is_null()) return "not set";
  return value.is_number_float() ? fmt::format("{:.4g}", value.get<double>()) : describe_value(value);
}

std::string describe_axes(const Digest& digest, std::uint32_t candidate, const ParameterColumn* without) {
  auto values = Json::object();
  for (const auto& axis : digest.columns.axes) {
    if (&axis != without && !axis.value_of(candidate).is_null()) values[axis.key] = resolved(digest, axis, candidate);
  }
  return describe_parameters(values);
}

Names name_by_difference(const Digest& digest, std::span<const std::uint32_t> candidates) {
  const auto first = candidates[0];
  const auto name_of = [&](std::uint32_t candidate) { return digest.log.study.candidates[candidate].name; };
  const auto label = [&](std::uint32_t candidate, std::span<const std::uint32_t> others) {
    std::vector<std::string> parts;
    for (const auto& axis : digest.columns.axes) {
      const auto differs = [&](std::uint32_t other) { return axis.level_of[other] != axis.level_of[candidate]; };
      if (std::ranges::none_of(others, differs) || axis.value_of(candidate).is_null()) continue;
      auto text = label_of(resolved(digest, axis, candidate));
      if (candidate != first && text.size() > kLongestValue) {
        // Between two templates, their variables' own differences are named already.
        const auto written = changed_words(label_of(axis.value_of(candidate)), label_of(axis.value_of(first)));
        const bool is_plain = written.find('{') == std::string::npos;
        text = is_plain ? written : changed_words(text, label_of(resolved(digest, axis, first)));
      }
      parts.push_back(fmt::format("{} {}", axis.key, text));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
  };

  Names names{{label(first, candidates)}, " Rivals are named by how they differ from the first."};
  if (names.labels[0].empty() || names.labels[0].size() > kLongestLabel) names.labels[0] = name_of(first);
  for (const auto rival : candidates.subspan(1)) names.labels.push_back(label(rival, candidates.first(1)));
  std::multiset<std::string> shown;
  for (const auto& text : names.labels) shown.insert(shortened(text, kLongestLabel));
  for (std::size_t i = 1; i < candidates.size(); ++i) {
    auto& text = names.labels[i];
    if (text.empty()) {
      text = name_of(candidates[i]);
    } else if (shown.count(shortened(text, kLongestLabel)) > 1) {
      text = fmt::format("{}: {}", name_of(candidates[i]), text);
    }
  }
  return names;
}

}  // namespace qrace
