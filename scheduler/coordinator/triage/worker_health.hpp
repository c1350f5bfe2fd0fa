#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/coordinator/triage/triage_host.hpp"

namespace qrace {

/// Why the triage gave a run to a worker.
enum class Reason : std::uint8_t {
  first,        ///< An ordinary run, for which it chose the worker or the moment.
  repeat,       ///< Of a failed run.
  control,      ///< A run that has passed, to test the worker.
  own_control,  ///< The same, to test whether the worker can train that very candidate.
  sample,       ///< Of the divergences of built-in models that are scored without a repeat.
  last_try,     ///< Of a candidate that seems never to work, before the race ends.
};

/// The seconds to wait after so many failed controls in a row.
double pause_after(int failed_controls);

/// What one worker's results say of it. A *pass* is any training that gave a number. It *clears* what the worker
/// reported before that training began: the worker was then sound.
struct WorkerHealth {
  struct Report {
    RunId run;
    double arrived = 0;
  };

  WorkerSite site;
  int place = 0;  ///< Its node, or the worker itself where all share one.
  bool is_gone = false;
  std::map<RunId, Reason> orders;  ///< What the triage has given it, and it has not answered.
  bool trains_alone = false;       ///< Its one order must have the worker to itself.
  bool is_draining = false;        ///< Such an order waits for it.

  double cleared_until = -kInfinity;
  double wanted_until = -kInfinity;  ///< Something waits for it to be cleared this far.
  std::deque<Report> uncleared;      ///< Its results since then, passes too.
  std::optional<RunId> last_pass;
  std::uint32_t failures_in_a_row = 0;
  std::uint32_t divergences_in_a_row = 0;
  int failed_controls = 0;  ///< In a row.
  double next_control = 0;
  std::string last_failure;

  std::vector<RunId> divergences;  ///< Those scored without a repeat.
  double last_divergence = -kInfinity;
  bool is_distrusted = false;  ///< One of them gave a number when it was sampled.
  std::uint64_t results = 0;
  std::uint64_t intervals = 0;

  bool has_passed() const { return cleared_until > -kInfinity; }
  bool needs_pass() const { return wanted_until > cleared_until; }
  /// Whether it should get no ordinary work until it passes.
  bool is_suspect() const;
  bool has_order(Reason reason) const;
};

/// A few quick runs that have passed, of different candidates, and one of each candidate.
class Controls {
 public:
  void add(RunId run, float seconds);
  /// Its result is void, so it may be in training again.
  void remove(RunId run);

  bool empty() const { return quickest_.empty(); }
  /// They come round, since a candidate may fail where others work. There must be one.
  RunId any(std::size_t turn) const { return quickest_[turn % quickest_.size()].second; }
  std::optional<RunId> of(std::uint32_t candidate) const;

 private:
  std::vector<std::pair<float, RunId>> quickest_;
  std::vector<std::optional<std::uint32_t>> instances_;  ///< By candidate.
};

}  // namespace qrace
