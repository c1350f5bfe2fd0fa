#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scheduler/log/log.hpp"

namespace qrace {

/// One line of a certificate: an indented label, and a text that wraps beside it.
std::string labelled(std::string_view label, const std::string& text);

/// The certificate, or as much of one as there is.
std::string verdict_text(const Log& log);

/// The candidates that have runs, best first: the front runner, then by ceiling, then by score.
std::vector<std::uint32_t> rank_candidates(const Log& log);

/// "racing", "parked" or "eliminated"; once the race is over, "winner", "eliminated" or "finished".
std::string_view fate_name(const Log& log, std::uint32_t candidate);

/// A table of the best `count` candidates.
std::string ranking_text(const Log& log, std::size_t count);

/// The certificate, its cost, the sentence to cite, and that table.
std::string report_text(const Log& log, std::size_t count);

/// What every command that shows a race prints under `--json`.
Json race_json(const Log& log);
Json ranking_json(const Log& log, std::size_t count);

}  // namespace qrace
