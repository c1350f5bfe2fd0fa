#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/study/study.hpp"

// The candidates' parameters as a table, with a column for each key.
namespace qrace {

struct ParameterColumn {
  std::string key;
  std::vector<Json> levels;             ///< Its distinct values in order; null first, if some candidates lack the key.
  std::vector<std::uint32_t> level_of;  ///< Of each candidate.

  const Json& value_of(std::size_t candidate) const { return levels[level_of[candidate]]; }
  /// Whether all that is set is a number.
  bool is_numeric() const;
};

struct ParameterTable {
  /// Every parameter in the order of the keys, as the trainer got it; then the variables that only filled templates.
  std::vector<ParameterColumn> parameters;
  /// What the study varies, as it was written: its axes, and what tells its blocks apart.
  std::vector<ParameterColumn> axes;
};

/// Throws Json::exception if the candidates hold no valid JSON.
ParameterTable tabulate(const study::Study& study);

}  // namespace qrace
