#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scheduler/log/log.hpp"

namespace qrace {

/// The certificate, or as much of one as there is.
std::string verdict_text(const Log& log);

/// The candidates that have runs, best first: the winner, then by ceiling, then by score.
std::vector<std::uint32_t> rank_candidates(const Standing& standing);

/// A table of the best `count` candidates.
std::string ranking_text(const Log& log, std::size_t count);

/// What every command that shows a race prints under `--json`.
Json race_json(const Log& log);
Json ranking_json(const Log& log, std::size_t count);

}  // namespace qrace
