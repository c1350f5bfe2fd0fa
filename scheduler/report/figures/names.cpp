// What plots call candidates and their settings.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "scheduler/report/figures/figures.hpp"
#include "scheduler/report/phrases.hpp"
#include "scheduler/report/plot/markup.hpp"

namespace qrace {
namespace {

/// The value that the trainer got, where the axis has a template.
const Json& resolved(const Digest& digest, const ParameterColumn& axis, std::uint32_t candidate) {
  const auto& parameters = digest.columns.parameters;
  const auto found = std::ranges::find(parameters, axis.key, &ParameterColumn::key);
  return (found == parameters.end() || found->value_of(candidate).is_null() ? axis : *found).value_of(candidate);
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
  std::vector<const ParameterColumn*> telling;
  std::vector<std::string_view> keys;
  for (const auto& axis : digest.columns.axes) {
    const auto differs = [&](std::uint32_t candidate) {
      return axis.level_of[candidate] != axis.level_of[candidates[0]];
    };
    if (std::ranges::none_of(candidates, differs)) continue;
    telling.push_back(&axis);
    keys.push_back(axis.key);
  }
  const auto label_all = [&](bool with_keys) {
    std::vector<std::string> labels;
    for (const auto candidate : candidates) {
      std::vector<std::string> parts;
      for (const auto* axis : telling) {
        const auto& value = resolved(digest, *axis, candidate);
        if (value.is_null() && with_keys) continue;
        const auto text = value.is_null() ? "–" : label_of(value);
        parts.push_back(with_keys && axis->key != "layers" ? fmt::format("{} {}", axis->key, text) : text);
      }
      labels.push_back(fmt::format("{}", fmt::join(parts, ", ")));
    }
    return labels;
  };

  Names names{label_all(true)};
  if (std::ranges::any_of(names.labels, [](const std::string& label) { return label.size() > kLongestLabel; })) {
    names = {label_all(false), fmt::format(" Labels give {}.", fmt::join(keys, ", "))};
  }
  std::set<std::string> distinct;
  for (const auto& label : names.labels) distinct.insert(shortened(label, kLongestLabel));
  if (distinct.size() == candidates.size() && !distinct.contains("")) return names;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    auto& label = names.labels[i];
    label = digest.log.study.candidates[candidates[i]].name + (label.empty() ? "" : ": " + label);
  }
  return names;
}

}  // namespace qrace
