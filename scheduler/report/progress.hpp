#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/clock.hpp"
#include "common/study/race_config.hpp"
#include "scheduler/race/standing.hpp"

namespace qrace {

/// "48 of 6,912 still racing (20 parked), bound 0.0231, gap 4.5%, 9,120 trainings". The gap lies between the bound and
/// the least floor, and the race ends when it is within the tolerance.
std::string progress_line(const Summary& summary, std::size_t candidates, const study::Guarantee& guarantee);

/// Shows a race on standard error: a bar on a terminal, and a line now and then in a file.
class Progress {
 public:
  Progress(std::size_t candidates, const study::Guarantee& guarantee);

  /// Call it as often as you like.
  void show(const Summary& summary);
  /// Nothing is shown after its first call.
  void show_last(const Summary& summary);

 private:
  void print(const Summary& summary);

  std::size_t candidates_;
  study::Guarantee guarantee_;
  std::optional<std::size_t> terminal_width_;
  Stopwatch watch_;
  double next_ = 0;
};

}  // namespace qrace
