#pragma once

#include <string>
#include <vector>

#include "scheduler/log/log.hpp"

// A race's result in words, for every kind of report.
namespace qrace {

inline constexpr int kLossDigits = 4;

/// A bound is rounded away from the truth, so that what is printed still holds.
enum class Rounding { nearest, up, down };
std::string format_loss(double loss, Rounding rounding = Rounding::nearest, int digits = kLossDigits);

/// "batch_size 32, optimizer adamw" for a JSON object.
std::string describe_parameters(const Json& parameters);

/// "90% loss", "median loss", "mean loss": what the race compares.
std::string criterion_name(const Guarantee& guarantee);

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
