#include "common/study/template.hpp"

#include <algorithm>
#include <cctype>

#include "common/base/text.hpp"

namespace qrace::study {
namespace {

/// Bytes past ASCII are letters of other alphabets.
bool is_in_name(unsigned char byte) { return byte >= 0x80 || std::isalnum(byte) || byte == '_' || byte == '-'; }

}  // namespace

Template::Template(std::string_view text, std::string_view key) : key_(key), literals_(1) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const bool is_brace = letter == '{' || letter == '}';
    if (!is_brace || (at + 1 < text.size() && text[at + 1] == letter)) {
      literals_.back() += letter;
      at += is_brace;
      continue;
    }
    const auto rest = text.substr(at + 1);
    const auto name = rest.substr(0, std::ranges::find_if_not(rest, is_in_name) - rest.begin());
    if (letter == '}' || name.empty() || !rest.substr(name.size()).starts_with('}')) {
      throw SettingError(key,
                         "\"{0}\" has a stray \"{1}\" in \"{2}\"; write a field as {{name}}, and a brace as {1}{1}",
                         key, letter, text);
    }
    fields_.emplace_back(name);
    literals_.emplace_back();
    at += name.size() + 1;
  }
}

std::string Template::fill(const std::function<const Json&(const std::string& field)>& value_of) const {
  std::string text = literals_.front();
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    text += as_text(value_of(fields_[i]));
    text += literals_[i + 1];
    if (text.size() > kLongest) {
      throw SettingError(key_, "\"{}\" grows past {} letters when its fields are filled in; shorten it", key_,
                         with_commas(kLongest));
    }
  }
  return text;
}

std::string as_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  return value.is_number() && !value.is_number_unsigned() ? std::to_string(value.get<std::int64_t>()) : value.dump();
}

}  // namespace qrace::study
