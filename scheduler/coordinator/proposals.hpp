#pragma once

#include <vector>

#include "common/study/study.hpp"
#include "scheduler/log/log_writer.hpp"
#include "scheduler/race/race.hpp"

namespace qrace {

/// `count` promising candidates of the study's space that are not in the race, with names. They depend on the counted
/// losses alone.
std::vector<study::Candidate> propose(const study::Study& study, const Standing& standing, std::uint32_t count);

/// Makes any proposals that the race waits for, puts them on disk, and then gives them to it.
void supply_proposals(Race& race, LogWriter& writer);

}  // namespace qrace
