#pragma once

#include <algorithm>
#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/settings.hpp"

namespace qrace::study {

enum class Relation { at_most, at_least, equal, unequal, below, above };

/// One side of a comparison: a number, a text in quotes, `true` or `false`; or else a name, which the caller knows.
struct Operand {
  std::string name;  ///< Empty for a literal.
  Json literal;
};

struct Comparison {
  Operand left;
  Relation relation = Relation::equal;
  Operand right;
};

/// Comparisons joined by `and` and `or`, such as "1 <= a < b or optimizer == 'sgd'".
struct Condition {
  std::vector<std::vector<Comparison>> alternatives;

  /// `order_of(comparison)` compares its two sides. No relation holds between sides that are unordered.
  template <class OrderOf>
  bool holds(const OrderOf& order_of) const;

  /// The names in it, without repeats.
  std::vector<std::string> names() const;
};

/// Throws a SettingError for `key`, the setting that holds the text.
Condition parse_condition(std::string_view text, std::string_view key);

bool satisfies(std::partial_ordering order, Relation relation);

template <class OrderOf>
bool Condition::holds(const OrderOf& order_of) const {
  return std::ranges::any_of(alternatives, [&](const auto& all) {
    return std::ranges::all_of(all, [&](const Comparison& one) { return satisfies(order_of(one), one.relation); });
  });
}

}  // namespace qrace::study
