#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "scheduler/coordinator/triage/worker_health.hpp"
#include "scheduler/log/failures.hpp"
#include "scheduler/log/run_set.hpp"

namespace qrace {

/// A result that the race may have.
struct Admitted {
  int rank = 0;
  protocol::Result result;
  bool is_interval = false;
};

/// To be logged in this order. If the news change the race, it is then rebuilt from the log.
struct Rulings {
  FailureNews news;
  std::vector<Admitted> admitted;
};

/// Decides whose failure a failed run is, by the rule that docs/theory-failures.md states and proves.
///
/// A failed run is repeated. If it fails again, between two passes of its worker, it is the candidate's; if it gives a
/// loss, that is an interval. A worker that fails controls is retired, and its latest results are void.
///
/// It is a state machine without clock or I/O: results and times in, orders to its host and Rulings out. It costs a
/// healthy race a few steps for each result.
class FailureTriage {
 public:
  FailureTriage(const Log& log, std::span<const WorkerSite> workers, TriageHost& host);

  /// Takes any result of a worker. `now` is in seconds.
  void take(int rank, protocol::Result result, double now);

  /// Asked of each run that the race hands out. If true, the triage has it or takes it, and nobody else may train it.
  bool intercepts(RunId run);

  /// Gives out repeats and controls, and retires workers. Call it before ordinary runs are given out: when it
  /// `has_news`, and several times a second. Throws InputError if so many runs fail that the race should stop.
  void advance(double now);
  bool has_news() const { return has_news_; }

  /// Gives controls to the workers that ordinary runs have left idle. Throws InputError if nothing ever works.
  void use_idle_workers(double now);

  /// For a race that has ended: starts the checks that are left, and says whether none is. `is_stalled` says that its
  /// rule could go no further, although it had budget left.
  bool conclude(const Race& race, bool is_stalled, double now);

  Rulings take_rulings() { return std::exchange(rulings_, {}); }

  /// Such a run must not be cancelled.
  bool has_ordered(RunId run) const { return ordered_.contains(run); }

 private:
  /// A failed run that is not scored yet.
  struct Suspect {
    enum class Stage : std::uint8_t { uncleared, waiting, repeating, failed_twice };

    FailedAttempt first;
    double since = 0;  ///< When it last failed.
    Stage stage = Stage::uncleared;
    bool is_logged = false;
    std::optional<int> examiner;  ///< The worker that repeats it.
    protocol::Result second;
  };

  /// A candidate that has failed.
  struct Case {
    std::map<std::uint32_t, Suspect> suspects;  ///< By instance.
    std::set<std::uint32_t> intercepted;
    std::map<int, double> cleared_until;  ///< By rank: when its last pass there began.
    std::map<int, int> failures_at;       ///< By place: in a row.
    std::uint32_t failures_in_a_row = 0;
    double first_failure = 0;
    double last_failure = 0;
    int failed_controls = 0;  ///< Its own, in a row.
    double next_control = 0;
    std::string last_cause;
    std::uint32_t intervals = 0;
    std::uint32_t new_intervals = 0;   ///< In this start.
    std::uint32_t slow_intervals = 0;  ///< Those that were time-outs.
    /// Its failures that were scored while it had never passed, so that only other candidates could be controls.
    std::vector<FailedAttempt> unvouched;
    bool had_last_try = false;
    bool was_set_aside = false;
  };

  /// Divergences that stand or fall with a sample of them.
  struct Sample {
    RunId run;
    int rank = 0;
    std::vector<RunId> of_former_worker;  ///< Empty for a worker of this start.
    bool is_ordered = false;
  };

  // failure_triage.cpp: results.
  void recall(const Log& log);
  void take_pass(WorkerHealth& worker, std::optional<Reason> reason, protocol::Result result, double now);
  void take_failure(WorkerHealth& worker, std::optional<Reason> reason, protocol::Result result, double now);
  void admit(int rank, protocol::Result result, bool is_interval);
  void make_void(RunId run);
  Case& open_case(std::uint32_t candidate, double now);
  Suspect& add_suspect(FailedAttempt attempt, double now);
  Suspect* find_suspect(RunId run);
  void log_failure(Suspect& suspect);
  /// False if the worker cannot take it now.
  bool order(WorkerHealth& worker, RunId run, Reason reason, bool alone = false);
  std::optional<Reason> end_order(WorkerHealth& worker, RunId run);

  // repeats.cpp: whose failure it is.
  void pursue(std::uint32_t candidate, Case& own, double now);
  /// True once it is scored.
  bool pursue(Suspect& suspect, Case& own, double now);
  bool is_vouched_for(WorkerHealth& worker, const Suspect& suspect, Case& own, double since, double now);
  void place_intercepted(std::uint32_t candidate, Case& own);
  bool is_held_back(const Case& own, RunId run) const;
  bool needs_placing(const Case& own) const;
  WorkerHealth* choose_worker(RunId run, const Case* own, std::optional<int> not_rank);

  // worker_checks.cpp: controls, samples and retirement.
  void check(WorkerHealth& worker);
  void notice_lost_orders(WorkerHealth& worker);
  void give_control(WorkerHealth& worker, double now);
  void retire_broken(WorkerHealth& worker);
  bool is_flaky(const WorkerHealth& worker) const;
  void take_divergence(WorkerHealth& worker, protocol::Result result, double now);
  void order_samples();
  void take_sample(RunId run, bool has_passed, double now);

  // limits.cpp: what makes the race end.
  void count_interval(const FailedAttempt& attempt);
  void set_aside(std::uint32_t candidate, std::string cause, bool may_recover = false);
  void set_aside_stalled(const Standing& standing);
  void check_share_of_intervals() const;
  bool order_last_tries(double now);
  void take_last_try(int rank, protocol::Result result, double now);

  const Log& log_;  ///< After construction only its study is read.
  TriageHost& host_;
  std::map<int, WorkerHealth> workers_;
  std::map<std::uint32_t, Case> cases_;
  std::set<std::uint32_t> open_cases_;  ///< Those that may have suspects or intercepted runs.
  std::map<std::uint32_t, LeftOut> set_aside_;
  std::multiset<RunId> ordered_;
  std::vector<Sample> samples_;
  std::vector<RunId> probes_;  ///< Spread over the study, to find a first pass.
  Controls controls_;
  RunSet admitted_;
  std::vector<std::uint32_t> results_of_;  ///< By candidate.
  std::uint64_t new_results_ = 0;          ///< In this start.
  std::uint64_t new_intervals_ = 0;
  std::uint32_t most_flaky_ = 0;  ///< The candidate with the most new intervals.
  std::string hopeless_;          ///< Why the last candidate would be set aside.
  Rulings rulings_;
  bool has_news_ = true;
};

}  // namespace qrace
