#pragma once

#include <cstdint>
#include <optional>

#include "scheduler/log/log.hpp"

namespace qrace {

struct TimeLeft {
  std::uint64_t runs = 0;
  double seconds = 0;
  std::uint32_t slots = 1;  ///< The trainings at a time that this assumes: as many as the last start had.
  bool ends = true;         ///< False if it would take even more.
};

/// An estimate: it races on to the end with losses redrawn from each candidate's own, or from anyone's while it has
/// none. Nothing before the first result.
std::optional<TimeLeft> estimate_time_left(const Log& log);

}  // namespace qrace
