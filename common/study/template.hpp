#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/settings.hpp"

namespace qrace::study {

/// A text with fields, such as "conv{a} pool2". `{{` and `}}` stand for braces.
class Template {
 public:
  /// Past this many bytes, a filled text is refused. Templates that feed templates could otherwise fill all memory.
  static constexpr std::size_t kLongest = 100'000;

  /// Throws a SettingError for `key`, the setting that holds the text.
  Template(std::string_view text, std::string_view key);

  /// The names in braces, in order.
  const std::vector<std::string>& fields() const { return fields_; }

  /// The text with each field's value in its place. Braces in a value stay as they are.
  std::string fill(const std::function<const Json&(const std::string& field)>& value_of) const;

 private:
  std::string key_;
  std::vector<std::string> literals_;  ///< One before each field, and one after the last.
  std::vector<std::string> fields_;
};

/// A value as a template shows it: a text without quotes, all else as JSON.
std::string as_text(const Json& value);

}  // namespace qrace::study
