#include "scheduler/replay/csv.hpp"

#include <algorithm>

namespace qrace {
namespace {

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

}  // namespace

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
  return std::string(field.empty() ? trimmed(bare) : trimmed(field.append(bare)));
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
