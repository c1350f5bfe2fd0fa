#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace qrace {

inline constexpr std::string_view kDurationForms = "45s, 90m, 1h30m, 2d, or Slurm's D-HH:MM:SS";

/// The seconds in "45s", "1.5h", "1h30m" or "2d", or in any of Slurm's forms with a colon or a dash: M:S, H:M:S, D-H,
/// D-H:M and D-H:M:S. A bare number is no duration, since Slurm reads it as minutes and most other tools as seconds.
std::optional<double> parse_duration(std::string_view text);

/// "0.25 s", "42 s", "3 min 5 s", "2 h 10 min", "3 d 4 h"
std::string format_duration(double seconds);

}  // namespace qrace
