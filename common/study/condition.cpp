#include "common/study/condition.hpp"

#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>
#include <span>

namespace qrace::study {
namespace {

// In the order of Relation, where "<=" comes before "<".
constexpr std::array<std::string_view, 6> kRelationSigns{"<=", ">=", "==", "!=", "<", ">"};

struct Piece {
  std::string_view text;
  std::size_t separator = 0;  ///< Which one came before it.
};

/// Splits at the separators that stand outside quotes.
std::vector<Piece> split_at(std::string_view text, std::span<const std::string_view> separators) {
  std::vector<Piece> pieces;
  std::size_t start = 0;
  std::size_t last_separator = 0;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (quote ? text[at] == quote : text[at] == '\'' || text[at] == '"') quote = quote ? '\0' : text[at];
    if (quote) continue;
    const auto found = std::ranges::find_if(separators, [&](auto sign) { return text.substr(at).starts_with(sign); });
    if (found == separators.end()) continue;
    pieces.push_back({text.substr(start, at - start), last_separator});
    last_separator = found - separators.begin();
    start = at + found->size();
    at = start - 1;
  }
  pieces.push_back({text.substr(start), last_separator});
  return pieces;
}

std::vector<Piece> split_at(std::string_view text, std::string_view word) { return split_at(text, {&word, 1}); }

std::optional<Operand> parse_operand(std::string_view piece) {
  const auto text = boost::trim_copy(std::string(piece));
  if (text.empty()) return {};
  if (text.front() == '\'' || text.front() == '"') {
    if (text.find(text.front(), 1) != text.size() - 1) return {};
    return Operand{.literal = text.substr(1, text.size() - 2)};
  }
  if (text == "true" || text == "false") return Operand{.literal = text == "true"};
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + text.starts_with('+'), end, number);
  if (error == std::errc() && stop == end && std::isfinite(number)) return Operand{.literal = number};
  if (text.find_first_of("=&|") != std::string::npos) return {};
  return Operand{.name = text};
}

}  // namespace

Condition parse_condition(std::string_view text, std::string_view key) {
  const auto malformed = [&] {
    return SettingError(key,
                        "\"{}\" has \"{}\", which is no condition; compare names and values with ==, !=, <, <=, > or "
                        ">=, and join comparisons with \"and\" or \"or\"",
                        key, text);
  };
  Condition condition;
  for (const auto& alternative : split_at(text, " or ")) {
    auto& all = condition.alternatives.emplace_back();
    for (const auto& chain : split_at(alternative.text, " and ")) {
      const auto sides = split_at(chain.text, kRelationSigns);
      if (sides.size() < 2) throw malformed();
      for (std::size_t i = 1; i < sides.size(); ++i) {
        const auto left = parse_operand(sides[i - 1].text);
        const auto right = parse_operand(sides[i].text);
        if (!left || !right || (left->name.empty() && right->name.empty())) throw malformed();
        all.push_back({*left, static_cast<Relation>(sides[i].separator), *right});
      }
    }
  }
  return condition;
}

std::vector<std::string> Condition::names() const {
  std::vector<std::string> names;
  for (const auto& all : alternatives) {
    for (const auto& one : all) {
      for (const auto& name : {one.left.name, one.right.name}) {
        if (!name.empty() && std::ranges::find(names, name) == names.end()) names.push_back(name);
      }
    }
  }
  return names;
}

bool satisfies(std::partial_ordering order, Relation relation) {
  switch (relation) {
    case Relation::at_most:
      return std::is_lteq(order);
    case Relation::at_least:
      return std::is_gteq(order);
    case Relation::equal:
      return std::is_eq(order);
    case Relation::unequal:
      return std::is_lt(order) || std::is_gt(order);
    case Relation::below:
      return std::is_lt(order);
    case Relation::above:
      return std::is_gt(order);
  }
  return false;
}

}  // namespace qrace::study
