#pragma once

#include <string>
#include <vector>

#include "common/study/extension.hpp"
#include "scheduler/log/log.hpp"
#include "scheduler/race/podium.hpp"

// How a logged race changes after it has begun: proposals, new terms, and extensions.
namespace qrace {

inline constexpr std::string_view kProposalsRecord = "proposals";
/// Its body has "terms", the keys that changed with what they "was" and are "now"; how many "candidates" were added;
/// and the race's "rounds" and each candidate's counted "runs" at that moment.
inline constexpr std::string_view kChangeRecord = "change";

/// The keys of [guarantee] that a resume may change, since the event on which certificates are true does not mention
/// them. The cheapest that is good enough depends on the tolerances, so they are then fixed.
std::vector<std::string> free_keys(const study::Guarantee& guarantee);

Lineup lineup_of(const Log& log);

/// What the log's bounds certify beyond its winner. Its rule must certify.
Podium podium_of(const Log& log);

/// Gives a log, with all its journal merged, the text and the terms of `given`, which `find_log` has accepted, and any
/// candidates that it has gained. Returns whether the race has changed. Its standing is then out of date, and the
/// next start must be added to it.
bool adopt_study(Log& log, const study::Study& given, study::SpaceChange change);

}  // namespace qrace
