#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/log/log.hpp"

// A race's result in words. The terminal, the JSON, the page and the exports all show one Verdict.
namespace qrace {

/// The race's bound θ, rounded so that it still holds, as its certificate prints it.
std::string format_bound(const Log& log);

/// Whether a bound is proven for the front runner, be the race finished or not.
bool has_bound(const Log& log);

/// The winner, or the leader of an unfinished race: the holder of the bound, or else the best-scored so far.
/// Where none qualifies there is neither.
std::optional<std::uint32_t> front_runner(const Log& log);
/// "winner" or "leader"
std::string_view front_title(const Log& log);

/// The sentence that must stand beside observed losses.
std::string sampling_caveat(const Log& log);

struct Statement {
  std::string label;  ///< At most 12 letters: "winner", "robust", "competitive".
  std::string text;   ///< In lower case, with no full stop at its end.
  std::string cited;  ///< Whole sentences that it adds to the citation, if any.
};

/// A headline, and all that may truly be said below it, whether the race is over or not.
struct Verdict {
  std::string headline;
  std::vector<Statement> statements;
  std::vector<std::string> cautions;  ///< Written as a statement's text is.
  std::string citation;               ///< For a paper, cautions included; empty while there is no result.

  /// The statements, and then the cautions under the label "caution".
  std::vector<Statement> lines() const;
};

Verdict word_verdict(const Log& log);

}  // namespace qrace
