#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "scheduler/compare/comparison.hpp"
#include "scheduler/coordinator/worker_pool.hpp"
#include "scheduler/log/log.hpp"

namespace qrace::compare {

/// Trains two candidates of a race on seeds that neither the race nor another pair has had.
///
/// A run that gives no loss is repeated alone on a worker, between two controls: runs that passed in the race. It is
/// the candidate's failure only if it fails again while both controls pass.
class FreshRuns {
 public:
  /// Throws InputError if the race has no run that could serve as a control.
  FreshRuns(const Log& log, std::array<std::uint32_t, 2> candidates, Seed seed, WorkerPool& pool);

  /// The next `count` steps. Throws the pool's error, which it has once no worker is left.
  std::vector<Step> train(std::uint32_t count);

 private:
  using Results = std::map<RunId, Finished>;

  protocol::Job job_of(RunId run) const;
  PoolResults collect();
  void train_missing(const std::vector<RunId>& runs, Results& results);
  /// Nothing if the worker lost the job.
  std::optional<protocol::Outcome> train_on(int rank, const protocol::Job& job);
  bool passes_control(int rank);
  /// Waits a while for the worker to pass a control, and retires it if it does not.
  bool is_sound(int rank);
  RunLoss repeat(RunId run, int failed_on);

  const Log& log_;
  std::array<std::uint32_t, 2> candidates_;
  Seed seed_;
  WorkerPool& pool_;
  protocol::Job control_;
  std::string control_note_;  ///< What the last failed control said.
  std::set<int> ranks_;       ///< Those that have answered, and are not retired.
  std::uint32_t next_step_ = 0;
};

}  // namespace qrace::compare
