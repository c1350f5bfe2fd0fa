#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "worker/families/command/environment.hpp"

namespace qrace::command {

/// Makes what a command printed fit for a log that people share, and for their terminals.
class Redactor {
 public:
  /// Its secrets are the values of the variables whose names suggest one, and the passwords in any variable's URL.
  explicit Redactor(const Environment& environment);

  /// `text` as valid UTF-8, without terminal escapes and control characters but tabs and line feeds, and with *** for
  /// each secret. Cut a text only afterwards: half a secret is not found.
  std::string clean(std::string_view text) const;

  /// The beginning of a cleaned line, in quotes, for a message.
  std::string quote(std::string_view line) const;

 private:
  std::vector<std::string> secrets_;  ///< The longest first, since one may hold another.
};

}  // namespace qrace::command
