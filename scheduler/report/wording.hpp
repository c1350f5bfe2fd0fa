#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/log/log.hpp"

// A race's result in words, for every kind of report.
namespace qrace {

inline constexpr int kLossDigits = 4;

/// A bound is rounded away from the truth, so that what is printed still holds.
enum class Rounding { nearest, up, down };
std::string format_loss(double loss, Rounding rounding = Rounding::nearest, int digits = kLossDigits);

/// The race's bound θ, rounded up, as its certificate prints it.
std::string format_bound(const Log& log);

/// A text without its quotes, and a list as words.
std::string describe_value(const Json& value);

/// "test loss (relative_rmse)" where the study says which, and "loss" otherwise.
std::string loss_name(const Study& study);

/// "batch_size 32, optimizer adamw" for a JSON object.
std::string describe_parameters(const Json& parameters);

/// "90% loss", "median loss", "mean loss": what the race compares.
std::string criterion_name(const Guarantee& guarantee);
/// The same, of the rivals: "95% loss".
std::string rival_criterion_name(Guarantee guarantee);

/// The winner, or the leader of an unfinished race. Where none qualifies there is neither.
std::optional<std::uint32_t> front_runner(const Log& log);
/// "winner" or "leader"
std::string_view front_title(const Log& log);

/// The sentence that must stand beside observed losses.
std::string sampling_caveat(const Log& log);

/// How many of the counted trainings gave no loss, how they ended, and the first one's note; empty if none failed.
std::string describe_failures(const Log& log);

/// The result as one sentence for a paper; empty while there is none.
std::string citation(const Log& log);

struct Statement {
  std::string label;  ///< "winner", "robust", "competitive", "caution"
  std::string text;
};

/// A headline, and all that may truly be said below it, whether the race is over or not.
struct Verdict {
  std::string headline;
  std::vector<Statement> statements;
};

Verdict word_verdict(const Log& log);

}  // namespace qrace
