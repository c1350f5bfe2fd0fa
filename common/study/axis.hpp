#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/study/condition.hpp"
#include "common/study/template.hpp"

namespace qrace::study {

/// The most points that the grids of one study may have, or that its samples may take from them.
inline constexpr std::size_t kMostCandidates = 1'000'000;

/// One key of a [[candidates]] block, with the values that it takes.
struct Axis {
  struct Value {
    Json given;                       ///< With numbers in canonical form.
    std::optional<Template> pattern;  ///< Of a text with braces.
  };

  std::string key;
  std::vector<Value> values;      ///< Never empty.
  bool varies = false;            ///< Written as a list or a range, and not as one value.
  std::optional<Condition> when;  ///< Where this fails, the key is not set.
};

/// Reads one value, a list, or a table: {values = …} or {from = …, to = …, …}, each with an optional `when`.
/// Throws SettingError.
Axis read_axis(const std::string& key, const Json& given);

}  // namespace qrace::study
