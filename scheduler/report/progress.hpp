#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/clock.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

/// "48 of 6,912 left (20 parked), floor 0.0221 -> bound 0.0231, 9,120 runs"
std::string progress_line(const Summary& summary, std::size_t candidates);

/// Shows a race on standard error: a bar on a terminal, and a line now and then in a file.
class Progress {
 public:
  explicit Progress(std::size_t candidates);

  /// Call it as often as you like.
  void show(const Summary& summary);
  void show_last(const Summary& summary);

 private:
  void print(const Summary& summary);

  std::size_t candidates_;
  std::optional<std::size_t> terminal_width_;
  Stopwatch watch_;
  double next_ = 0;
};

}  // namespace qrace
