#include "scheduler/replay/csv.hpp"

#include <algorithm>

namespace qrace {
std::string CsvRows::read_field() {
  std::string field;
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  // A doubled quote ends one quoted part and begins the next.
  for (bool first = true; rest_.starts_with('"'); first = false) {
    const auto part = rest_.substr(1, rest_.find('"', 1) - 1);
    field.append(first ? "" : "\"").append(part);
    next_line_ += std::ranges::count(part, '\n');
    rest_.remove_prefix(std::min(rest_.size(), part.size() + 2));
  }
  const auto end = std::ranges::find_if(rest_, [&](char c) { return c == separator_ || c == '\n' || c == '\r'; });
  const std::string_view bare(rest_.begin(), end);
  rest_.remove_prefix(bare.size());
  field.append(bare);
  // Text pasted from a page has no-break spaces, which look the same and must not split a candidate in two.
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  for (auto at = field.find(kNoBreakSpace); at != std::string::npos; at = field.find(kNoBreakSpace, at)) {
    field.replace(at, kNoBreakSpace.size(), " ");
  }
  // Exports of fixed width pad with NULs.
  field.erase(field.find_last_not_of(std::string_view(" \t\0", 3)) + 1);
  field.erase(0, field.find_first_not_of(" \t"));
  return field;
}

bool CsvRows::next() {
  if (rest_.empty()) return false;
  line_ = next_line_++;
  fields_.clear();
  fields_.push_back(read_field());
  while (rest_.starts_with(separator_)) {
    rest_.remove_prefix(1);
    fields_.push_back(read_field());
  }
  if (rest_.starts_with('\r')) rest_.remove_prefix(1);
  if (rest_.starts_with('\n')) rest_.remove_prefix(1);
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
  return true;
}

}  // namespace qrace
