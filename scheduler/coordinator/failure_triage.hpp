#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "scheduler/coordinator/worker_pool.hpp"
#include "scheduler/log/log.hpp"

namespace qrace {

/// Tells a candidate that fails from a trainer that is broken, before the failure is scored. A script that was moved,
/// a resume without its environment, or one node without a mount would otherwise fill the log with false losses of +∞.
///
/// A failure is held until its worker has begun and finished another run that did not fail. If no such run comes by
/// itself, the worker is given a witness: a run that is known to work or, while none is, one of a few probes spread
/// over the study. A worker that fails a known run again and again is retired.
class FailureTriage {
 public:
  explicit FailureTriage(const Log& log);

  /// Returns those of `finished`, and of the earlier ones, that may be scored. `now` is in seconds.
  std::vector<Finished> admit(std::vector<Finished> finished, double now);

  /// Gives out witnesses, and retires workers. Returns the held runs that will never be scored, to be trained again.
  /// Throws InputError once every probe has failed.
  std::vector<RunId> pursue(WorkerPool& pool);

  /// Whether the run is being trained as a witness, and so must not be cancelled.
  bool is_witness(RunId run) const;

 private:
  struct Held {
    Finished failure;
    double arrived = 0;
  };
  struct Suspect {
    std::vector<Held> held;
    std::optional<RunId> witness;
    bool witness_is_known = false;  ///< And not a probe.
    int known_runs_failed = 0;
    std::string last_note;
  };

  void hold(Finished failure, double now);
  void learn(RunId run, float seconds);
  std::optional<RunId> choose_witness() const;

  const study::Study& study_;
  std::map<int, Suspect> suspects_;  ///< By rank.
  std::optional<RunId> known_;       ///< The quickest run that did not fail.
  float known_seconds_ = 0;
  std::set<RunId> open_probes_;
  bool warned_ = false;
};

}  // namespace qrace
