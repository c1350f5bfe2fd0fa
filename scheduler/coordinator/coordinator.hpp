#pragma once

#include <optional>

#include "scheduler/coordinator/crew.hpp"
#include "scheduler/coordinator/dispatcher.hpp"
#include "scheduler/coordinator/probation.hpp"
#include "scheduler/log/log_writer.hpp"
#include "scheduler/log/run_set.hpp"
#include "scheduler/race/race.hpp"

namespace qrace {

/// Joins the race to the crew: requests go out, and results come back, reach the disk, and only then reach the race.
class Coordinator {
 public:
  /// `race` has recorded the runs of the writer's log. `watch` has run since this start.
  Coordinator(const Study& study, Race& race, Crew& crew, LogWriter& writer, const Stopwatch& watch);

  /// Races until the end, or until `time_limit` on the watch, and closes the log. Returns why it stopped, if early.
  /// `show` is called several times a second.
  std::optional<Trouble> run(double time_limit, const std::function<void(const Summary&)>& show);

 private:
  void race_until(double time_limit, const std::function<void(const Summary&)>& show);
  void take(Harvest harvest);
  void assign();

  const Study& study_;
  Race& race_;
  Crew& crew_;
  LogWriter& writer_;
  const Stopwatch& watch_;
  Dispatcher dispatcher_;
  Probation probation_;
  RunSet logged_;
};

}  // namespace qrace
