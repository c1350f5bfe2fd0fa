#include "scheduler/report/columns.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace qrace {
namespace {

/// A parameter that is on no axis and has more values than this was filled in from a template.
constexpr std::size_t kMostBlocks = 12;

/// Gathers one column, in which a value gets its level when all are known.
class Gatherer {
 public:
  void set(std::uint32_t candidate, const Json& value) { holders_[value].push_back(candidate); }

  ParameterColumn finish(std::string key, std::size_t candidates) const {
    ParameterColumn column{std::move(key), {}, std::vector<std::uint32_t>(candidates)};
    std::size_t known = 0;
    for (const auto& [value, holders] : holders_) known += holders.size();
    if (known < candidates) column.levels.emplace_back();
    for (const auto& [value, holders] : holders_) {
      for (const auto candidate : holders) column.level_of[candidate] = column.levels.size();
      column.levels.push_back(value);
    }
    return column;
  }

 private:
  std::map<Json, std::vector<std::uint32_t>> holders_;
};

std::vector<ParameterColumn> gather(const study::Study& study, std::string study::Candidate::* object) {
  std::map<std::string, Gatherer> gatherers;
  for (std::uint32_t candidate = 0; candidate < study.candidates.size(); ++candidate) {
    const auto values = Json::parse(study.candidates[candidate].*object);
    for (const auto& [key, value] : values.get_ref<const Json::object_t&>()) gatherers[key].set(candidate, value);
  }
  std::vector<ParameterColumn> columns;
  columns.reserve(gatherers.size());
  for (const auto& [key, gatherer] : gatherers) columns.push_back(gatherer.finish(key, study.candidates.size()));
  return columns;
}

const ParameterColumn* find(const std::vector<ParameterColumn>& columns, const std::string& key) {
  const auto found = std::ranges::find(columns, key, &ParameterColumn::key);
  return found == columns.end() ? nullptr : &*found;
}

/// One block may fix a key that another has as an axis.
ParameterColumn completed(const ParameterColumn& axis, const ParameterColumn& parameter) {
  Gatherer gatherer;
  for (std::uint32_t candidate = 0; candidate < axis.level_of.size(); ++candidate) {
    const auto& value = (axis.value_of(candidate).is_null() ? parameter : axis).value_of(candidate);
    if (!value.is_null()) gatherer.set(candidate, value);
  }
  return gatherer.finish(axis.key, axis.level_of.size());
}

/// Whether the two columns split the candidates into the same groups.
bool same_groups(const ParameterColumn& one, const ParameterColumn& other) {
  if (one.levels.size() != other.levels.size()) return false;
  std::vector<std::optional<std::uint32_t>> partner(one.levels.size());
  for (std::size_t candidate = 0; candidate < one.level_of.size(); ++candidate) {
    auto& level = partner[one.level_of[candidate]];
    if (level && level != other.level_of[candidate]) return false;
    level = other.level_of[candidate];
  }
  return true;
}

}  // namespace

bool ParameterColumn::is_numeric() const {
  return std::ranges::all_of(levels, [](const Json& value) { return value.is_number() || value.is_null(); });
}

ParameterTable tabulate(const study::Study& study) {
  ParameterTable columns{gather(study, &study::Candidate::parameters), gather(study, &study::Candidate::axes)};
  for (auto& axis : columns.axes) {
    if (const auto* parameter = find(columns.parameters, axis.key); !parameter) {
      columns.parameters.push_back(axis);
    } else if (axis.levels.front().is_null()) {
      axis = completed(axis, *parameter);
    }
  }
  for (const auto& parameter : columns.parameters) {
    const auto says_the_same = [&](const ParameterColumn& axis) {
      return axis.key == parameter.key || same_groups(axis, parameter);
    };
    if (parameter.levels.size() <= kMostBlocks && std::ranges::none_of(columns.axes, says_the_same)) {
      columns.axes.push_back(parameter);
    }
  }
  std::erase_if(columns.axes, [](const ParameterColumn& axis) { return axis.levels.size() < 2; });
  return columns;
}

}  // namespace qrace
