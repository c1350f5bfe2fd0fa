#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/report/rivals.hpp"
#include "scheduler/report/wording.hpp"

// The parts of a Verdict. A new statement or caution is one function, and one entry in a list of verdict.cpp.
namespace qrace::wording {

/// What the parts read.
struct Facts {
  explicit Facts(const Log& race_log);

  const Log& log;
  const study::Guarantee& guarantee;
  const Summary& summary;
  std::optional<std::uint32_t> front;       ///< See `front_runner`.
  std::vector<std::vector<double>> losses;  ///< Each candidate's counted ones.
  std::vector<Relation> relations;
};

/// A part gives nothing where it does not apply.
using MaybeStatement = std::optional<Statement>;
using MaybeCaution = std::optional<std::string>;

// claims.cpp: what is proven, and what is not.
MaybeStatement why_none_qualifies(const Facts& facts);
MaybeStatement front_candidate(const Facts& facts);
MaybeStatement observed(const Facts& facts);
MaybeStatement robust(const Facts& facts);
MaybeStatement competitive(const Facts& facts);
MaybeStatement not_proven(const Facts& facts);

// questions.cpp: what was searched, and what is proven beyond the winner.
MaybeStatement places(const Facts& facts);
MaybeStatement cheapest(const Facts& facts);
MaybeStatement searched(const Facts& facts);
MaybeStatement changes(const Facts& facts);
MaybeCaution no_reserve(const Facts& facts);

// new_events.cpp
MaybeStatement new_events(const Facts& facts);
MaybeStatement baseline(const Facts& facts);
MaybeCaution baseline_wins(const Facts& facts);

// rivals.cpp
MaybeStatement rivals(const Facts& facts);
MaybeCaution looked_better(const Facts& facts);

// unfinished.cpp
MaybeStatement remaining(const Facts& facts);
MaybeStatement how_to_go_on(const Facts& facts);

// failures.cpp
MaybeStatement failures(const Facts& facts);

// left_out.cpp: what failures and edits take from the claims.
MaybeStatement left_out(const Facts& facts);
MaybeCaution failed_then_passed(const Facts& facts);
MaybeCaution changed_files(const Facts& facts);

// cautions.cpp
MaybeCaution low_cap(const Facts& facts);
MaybeCaution weak_comparison(const Facts& facts);
MaybeCaution no_randomness(const Facts& facts);

}  // namespace qrace::wording
