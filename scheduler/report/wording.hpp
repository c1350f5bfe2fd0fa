#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/log/log.hpp"

// A race's result in words, for every kind of report.
namespace qrace {

/// The race's bound θ, rounded up, as its certificate prints it.
std::string format_bound(const Log& log);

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
