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
    Json written;                     ///< With floats as floats, for a user's trainer.
    std::optional<Template> pattern;  ///< Of a text with braces.
  };

  /// A range without a count or a step. It is a grid so fine that two draws hardly ever meet.
  struct Span {
    double from = 0;
    double to = 0;
    bool is_log = false;
    bool is_whole = false;
  };

  std::string key;
  std::vector<Value> values;  ///< Never empty. A continuous axis has its first here, and the rest in `span`.
  std::optional<Span> span;
  bool varies = false;            ///< Written as a list or a range, and not as one value.
  bool has_fractions = false;     ///< One of its values is a number that is not whole.
  std::optional<Condition> when;  ///< Where this fails, the key is not set.

  std::size_t size() const;
  /// Of a continuous axis.
  Value value_at(std::size_t position) const;
  /// Nothing if the axis has no such value.
  std::optional<std::size_t> position_of(const Json& value) const;
};

/// `value` with its whole floats as integers. Throws a SettingError for `key` if a number is not finite.
Json canonical(const std::string& key, Json value);

/// Reads one value, a list, or a table: {values = …} or {from = …, to = …, …}, each with an optional `when`.
/// Throws SettingError.
Axis read_axis(const std::string& key, const Json& given);

}  // namespace qrace::study
