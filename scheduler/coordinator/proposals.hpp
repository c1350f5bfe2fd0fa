#pragma once

#include <vector>

#include "common/study/study.hpp"
#include "scheduler/log/log_writer.hpp"
#include "scheduler/race/race.hpp"

namespace qrace {

/// Makes any proposals that the race waits for, puts them on disk, and then gives them to it.
void supply_proposals(Race& race, LogWriter& writer);

}  // namespace qrace
