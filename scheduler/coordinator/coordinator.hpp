#pragma once

#include <optional>

#include "scheduler/coordinator/dispatcher.hpp"
#include "scheduler/coordinator/failure_triage.hpp"
#include "scheduler/coordinator/worker_pool.hpp"
#include "scheduler/log/log_writer.hpp"
#include "scheduler/log/run_set.hpp"
#include "scheduler/race/race.hpp"

namespace qrace {

/// Joins the race to the pool: requests go out, and results come back, reach the disk, and only then reach the race.
class Coordinator {
 public:
  /// `race` has recorded the runs of the writer's log. `watch` has run since this start.
  Coordinator(const study::Study& study, Race& race, WorkerPool& pool, LogWriter& writer, const Stopwatch& watch);

  /// Races until the end, or until `time_limit` on the watch, and closes the log. Returns why it stopped, if early.
  /// `show` is called several times a second.
  std::optional<ErrorInfo> run(double time_limit, const std::function<void(const Summary&)>& show);

 private:
  void race_until(double time_limit, const std::function<void(const Summary&)>& show);
  void take(PoolResults results);
  void assign();

  const study::Study& study_;
  Race& race_;
  WorkerPool& pool_;
  LogWriter& writer_;
  const Stopwatch& watch_;
  Dispatcher dispatcher_;
  FailureTriage triage_;
  RunSet logged_;
};

}  // namespace qrace
