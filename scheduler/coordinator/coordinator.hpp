#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "scheduler/coordinator/dispatcher.hpp"
#include "scheduler/coordinator/pool_host.hpp"
#include "scheduler/coordinator/trainer_files.hpp"
#include "scheduler/coordinator/triage/failure_triage.hpp"
#include "scheduler/log/log_writer.hpp"

namespace qrace {

/// Joins the race to the pool: requests go out, and results come back, pass the triage, reach the disk, and only then
/// reach the race.
class Coordinator {
 public:
  using Show = std::function<void(const Summary&)>;
  /// More work for the pool, once the race is over. It calls `tend` often, which throws if it must stop.
  using AfterRace = std::function<void(const Standing&, const std::function<void()>& tend)>;

  /// `race` has recorded the runs of the writer's log. `watch` has run since this start.
  Coordinator(std::unique_ptr<Race> race, WorkerPool& pool, LogWriter& writer, TrainerFiles files,
              const Stopwatch& watch);

  /// Races until the end, or until `time_limit` on the watch, and closes the log. Returns why it stopped, if early.
  /// `show` is called several times a second.
  std::optional<ErrorInfo> run(double time_limit, const Show& show, const AfterRace& after_race = {});

  Summary summary() const { return race_->summary(); }

 private:
  void race_until(double time_limit, const Show& show);
  /// Throws if the work must stop.
  void check_can_go_on(double time_limit);
  /// Whether the race has ended, and no check that is left could reopen it.
  bool conclude();
  void take(PoolResults results);
  void apply_rulings();
  void begin_dispatch();
  void assign(bool is_chore);

  const study::Study& study_;
  std::unique_ptr<Race> race_;  ///< Built anew from the log when results are voided or a candidate is set aside.
  WorkerPool& pool_;
  LogWriter& writer_;
  TrainerFiles files_;
  const Stopwatch& watch_;
  Start start_;
  PoolHost host_;
  FailureTriage triage_;
  std::optional<Dispatcher> dispatcher_;
  std::set<RunId> inherited_;  ///< Still in training for an earlier Race.
  std::uint64_t counted_ = 0;  ///< The race's runs at the last chore.
  bool has_shown_failure_ = false;
  bool is_concluded_ = false;
};

}  // namespace qrace
