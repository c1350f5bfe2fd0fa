#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/settings.hpp"
#include "common/protocol/trainer.hpp"
#include "worker/families/command/redactor.hpp"

namespace qrace::command {

/// In place of "loss", in the answer of a command whose predictions qrace scores.
inline constexpr const char* kPredictedKey = "predicted";

/// The number that is all of `text`, "nan" and "inf" included.
std::optional<double> parse_number(const std::string& text);

/// The first JSON object in a line, whatever stands around it. Python's NaN and Infinity, which JSON lacks, become
/// texts.
std::optional<Json> find_object(std::string_view line);

/// Whether an object has a "loss" or an "error".
bool is_answer(const Json& object);

/// Turns what a command said of a run into its outcome.
class AnswerReader {
 public:
  AnswerReader(const Environment& environment, bool maximize) : redactor_(environment), maximize_(maximize) {}

  /// NaN and the worse infinity are a run that diverged. Throws InputError for the better one.
  protocol::Outcome from_number(double loss) const;

  /// Reads {"loss": 0.02, "curve": […], "auc": 0.9} or {"error": …}. Throws InputError if the loss is no number.
  protocol::Outcome from_object(const Json& answer) const;

  /// Adds the end of a command's standard error to the note of a run that gave no loss.
  protocol::Outcome with_errors(protocol::Outcome outcome, std::string_view errors) const;

  std::string quote(std::string_view line) const { return redactor_.quote(line); }

 private:
  void add_metrics(const Json& object, const std::string& prefix, protocol::Outcome& outcome) const;

  Redactor redactor_;
  bool maximize_;
};

/// The outcome of a command that ended with this waitpid status and gave no loss.
protocol::Outcome failure(int status);

/// Whether a command died of a signal that Slurm, mpirun or a terminal sends to a whole job.
bool died_of_job_signal(int status);

}  // namespace qrace::command
