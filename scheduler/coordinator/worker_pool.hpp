#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <vector>

#include "common/base/clock.hpp"
#include "common/protocol/channel.hpp"
#include "scheduler/coordinator/workload.hpp"

namespace qrace {

struct Finished {
  int rank = 0;
  protocol::Result result;
};

/// What has come back from the workers.
struct PoolResults {
  std::vector<Finished> finished;  ///< A worker that was given up on may return, so a run can finish twice.
  std::vector<RunId> lost;         ///< To be handed out again.

  bool empty() const { return finished.empty() && lost.empty(); }
};

/// Gives the next cohort, of at most so many jobs; an empty one if there is none for now.
using CohortSource = std::function<std::vector<protocol::Job>(std::size_t most)>;

/// The workers as the coordinator sees them: what each is training, and whether it still answers.
class WorkerPool {
 public:
  /// The workers have the ranks `first_rank` … `first_rank + count − 1`.
  WorkerPool(protocol::Channel& channel, int first_rank, int count);

  /// Has the workers load the data. Returns what each that is ready says of itself, or throws the first error.
  /// `names` are the candidates', for messages.
  std::map<int, protocol::Ready> set_up(const protocol::Setup& setup, std::vector<std::string> names);

  /// Never blocks. Call it many times a second: it also answers heartbeats and notices silence.
  PoolResults collect();

  /// Gives idle trainers work from `needed`, then from `look_ahead`. While runs are short, it queues more from
  /// `needed`.
  void assign(const CohortSource& needed, const CohortSource& look_ahead);

  /// Gives one worker a job, however busy it is.
  void give(int rank, protocol::Job job);
  /// Takes a worker's runs back, and gives it no more. `what_happened` follows "rank 3".
  void retire(int rank, std::string_view what_happened);

  bool is_working(int rank) const { return at(rank).state == State::working; }
  bool is_training(int rank, RunId run) const { return at(rank).training.contains(run); }
  bool has_idle_trainer(int rank) const { return workload(rank).count_cohorts() < at(rank).ready->trainers; }
  const Workload& workload(int rank) const { return at(rank).training; }
  /// A worker that is not open gets nothing from `assign`.
  void set_open(int rank, bool is_open) { at(rank).is_open = is_open; }
  /// What each worker that has loaded the data says of itself.
  std::map<int, protocol::Ready> ready_workers() const {
    std::map<int, protocol::Ready> ready;
    for (const auto& worker : workers_) {
      if (worker.ready) ready[worker.rank] = *worker.ready;
    }
    return ready;
  }
  /// Those of all workers.
  std::vector<RunId> runs_in_training() const {
    std::vector<RunId> runs;
    for (const auto& worker : workers_) std::ranges::copy(worker.training.runs(), std::back_inserter(runs));
    return runs;
  }
  void cancel_if(const std::function<bool(RunId)>& unwanted);

  /// Why the work cannot go on: a signal, an error on a worker, a run lost again and again, or no worker left.
  const std::optional<ErrorInfo>& error() const { return error_; }

  /// Stops all training, and returns what had finished.
  PoolResults halt();

  /// Tells the workers to exit. Returns false if some may not hear it, and are not known to be dead.
  bool dismiss(ExitStatus status);

 private:
  enum class State { loading, working, silent, halted, dead };

  struct Worker {
    int rank = 0;
    State state = State::loading;
    std::optional<protocol::Ready> ready;
    Workload training;
    protocol::Assign unsent;
    double last_heard = 0;
    double resting_until = 0;
    int losses_in_a_row = 0;
    bool is_open = true;

    /// Whether it has fewer than `depth` cohorts for each trainer.
    bool has_room(std::size_t depth) const {
      return is_open && training.count_cohorts() < depth * ready->trainers &&
             training.count_runs() < depth * ready->most_runs;
    }
  };

  Worker& at(int rank) { return workers_.at(rank - workers_.front().rank); }
  const Worker& at(int rank) const { return workers_.at(rank - workers_.front().rank); }
  void take(Worker& worker, protocol::Message& message);
  void take_report(Worker& worker, protocol::Report& report);
  void notice_silence();
  void give_up_on(Worker& worker, State state, std::string_view what_happened);
  void lose(RunId run, std::string_view reason);
  void complain(ErrorInfo error);
  /// Deals cohorts round until no worker `is_hungry`. False if the source ran dry.
  bool deal(const CohortSource& source, const std::function<bool(const Worker&)>& is_hungry);
  bool any(State state) const;

  protocol::Channel& channel_;
  std::vector<Worker> workers_;
  std::vector<std::string> names_;
  PoolResults results_;
  AwakeClock clock_;
  double now_ = 0;
  double worker_timeout_ = kInfinity;
  double loading_deadline_ = kInfinity;
  Every silence_check_{0.1};
  double typical_seconds_ = kInfinity;
  std::map<RunId, int> times_lost_;
  bool halting_ = false;
  std::optional<ErrorInfo> error_;
};

}  // namespace qrace
