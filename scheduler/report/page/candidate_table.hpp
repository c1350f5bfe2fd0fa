#pragma once

#include <string>

#include "scheduler/report/digest.hpp"

namespace qrace {

inline constexpr std::size_t kMostMetricColumns = 12;

/// Why a candidate left the race, or where it stands in it.
std::string why_it_left(const Log& log, std::uint32_t candidate);

/// The table of all candidates, best first, as page.js reads it: a list of columns. Each has a `title`, the distinct
/// `texts` that it shows, for each row the position of its text in `cells`, and whether it sorts as `numeric`.
Json candidate_table(const Digest& digest);

}  // namespace qrace
