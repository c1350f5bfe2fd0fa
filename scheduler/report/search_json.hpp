#pragma once

#include "scheduler/log/log.hpp"

namespace qrace {

/// The keys of a race's JSON that say what was searched, and what is certified beyond the winner: "confidence",
/// "space", "proposals", "places" and "cheapest". docs/search.md describes them.
Json search_json(const Log& log);

}  // namespace qrace
