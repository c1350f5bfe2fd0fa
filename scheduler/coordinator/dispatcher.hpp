#pragma once

#include <functional>
#include <utility>

#include "scheduler/coordinator/backlog.hpp"
#include "scheduler/race/race.hpp"

namespace qrace {

/// Turns a race's requests into cohorts.
///
/// The race asks for runs in the order that wastes fewest, in which like runs are far apart. So they are drawn in
/// waves, and sorted into cohorts within a wave. A longer wave makes fuller cohorts, and starts more runs that an
/// earlier result would have made needless. Neither changes the outcome.
class Dispatcher {
 public:
  /// `slots` are those of all workers.
  /// A run that `is_taken` is seen to elsewhere, and stays handed out.
  Dispatcher(
      const study::Study& study, Race& race, std::size_t slots,
      std::function<bool(RunId)> is_taken = [](RunId) { return false; })
      : race_(race), slots_(slots), is_taken_(std::move(is_taken)), needed_(study), look_ahead_(study) {}

  /// A cohort of at most `most` runs that the current round needs; empty if there are none.
  std::vector<protocol::Job> needed(std::size_t most);
  /// The same of runs that a later round is likely to need.
  std::vector<protocol::Job> look_ahead(std::size_t most);

 private:
  std::vector<RunId> draw_wave(std::optional<RunId> (Race::*next)(), std::size_t most);
  bool release_if(bool condition, RunId run);

  Race& race_;
  std::size_t slots_;
  std::function<bool(RunId)> is_taken_;
  // To the race, these runs are handed out.
  Backlog needed_;
  Backlog look_ahead_;
};

}  // namespace qrace
