#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/random.hpp"
#include "common/base/run.hpp"
#include "common/protocol/device.hpp"
#include "common/protocol/scoring.hpp"

namespace qrace::protocol {

/// Why a run is trained.
enum class Attempt : std::uint8_t {
  first,
  repeat,   ///< It has failed once. It gets a fresh process.
  control,  ///< It has passed, and now tests the worker. What it left on disk stays as it is.
};

/// A run to train. Its loss is a function of `seed`, `parameters` and the data alone.
struct Job {
  RunId run;
  Seed seed = 0;
  std::string parameters;  ///< The candidate's, as a JSON object with `family` and every default filled in.
  Attempt attempt = Attempt::first;
  Scoring scoring;

  static auto fields(auto& self) { return std::tie(self.run, self.seed, self.parameters, self.attempt, self.scoring); }
};

/// How a run ended. Logs store these numbers. All but `trained` have a loss of +∞.
enum class Ending : std::uint8_t { trained = 0, diverged = 1, failed = 2, timed_out = 3 };
inline constexpr std::array<std::string_view, 4> kEndingNames{"trained", "diverged", "failed", "timed_out"};
constexpr std::string_view name_of(Ending ending) { return kEndingNames[static_cast<std::size_t>(ending)]; }

/// A number that a run gave beside its loss. It is logged, and the race never reads it.
struct Metric {
  std::string name;  ///< UTF-8 of 1 to kLongestMetricName bytes, without control characters.
  double value = 0;

  static auto fields(auto& self) { return std::tie(self.name, self.value); }
};
inline constexpr std::size_t kLongestMetricName = 200;
inline constexpr std::size_t kMostMetrics = 1000;  ///< Different names, over a whole race.

struct Outcome {
  double loss = kInfinity;  ///< Never NaN.
  Ending ending = Ending::trained;
  std::vector<float> curve;           ///< The training loss of each epoch, in the units of `loss`; may be empty.
  std::string note;                   ///< Why it failed, such as the end of a command's standard error.
  Device engine = Device::automatic;  ///< The one that trained it; `automatic` if it was none of ours.
  std::vector<Metric> metrics;
  bool failed_before = false;  ///< The trainer has repeated it already, after the failure in `note`.
  Scores scores;

  static auto fields(auto& self) {
    return std::tie(self.loss, self.ending, self.curve, self.note, self.engine, self.metrics, self.failed_before,
                    self.scores);
  }
};

/// Watches over the jobs of one call of Trainer::train, which it knows by their position.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  /// Starts the job's clock, for its duration and `run_timeout`. A trainer that was given one job need not call it.
  virtual void begin(std::size_t /*job*/) {}
  /// Stops the clock of a job that will begin again.
  virtual void postpone(std::size_t /*job*/) {}

  /// Sets the job's clock, which from then on moves only so. Time spent waiting for a shared device is thus left out.
  virtual void set_seconds(std::size_t /*job*/, double /*seconds*/) {}

  /// False once the job is cancelled or out of time: the trainer then drops it and reports nothing for it.
  /// It is cheap, and a trainer asks at least every few tens of milliseconds.
  virtual bool wanted(std::size_t job) = 0;

  virtual void finish(std::size_t job, Outcome outcome) = 0;
};

/// Trains runs on one thread. A worker has one trainer a thread.
class Trainer {
 public:
  virtual ~Trainer() = default;

  /// `jobs` are a cohort: instances of one candidate, or of several with one cohort key.
  /// Returns when each job is finished or no longer wanted. A model that diverges or fails is an Outcome.
  /// Throws MachineError or std::bad_alloc when the machine is at fault: the unfinished jobs are then run again.
  /// Throws InputError when no job of the study could work, which stops the race.
  virtual void train(std::span<const Job> jobs, Supervisor& supervisor) = 0;
};

}  // namespace qrace::protocol
