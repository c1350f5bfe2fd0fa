#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "worker/families/command/answer.hpp"

namespace qrace::command {

/// Finds the answer in the standard output of a command that serves one run: a line of JSON wherever it stands, or
/// else a number on the last line.
class OneShotOutput {
 public:
  /// Takes the next line that is not blank, trimmed.
  void add(std::string_view line);

  /// Nothing if there is no answer, or it is unclear which is meant.
  std::optional<protocol::Outcome> outcome(const AnswerReader& reader) const;

  /// Why there is no outcome, and how to mend that.
  std::string complaint(const AnswerReader& reader) const;

 private:
  /// R prints the name and the number of a graphics device after dev.off().
  bool ends_with_r_device() const;
  std::optional<double> last_number() const;

  std::string last_line_;
  std::string line_before_;
  std::optional<Json> answer_;    ///< The last that began its line.
  std::optional<Json> embedded_;  ///< The last that followed other text, such as a progress bar.
  bool answers_differ_ = false;   ///< As in a log of each epoch's loss.
};

}  // namespace qrace::command
