#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "common/base/error_info.hpp"
#include "common/protocol/device.hpp"
#include "common/protocol/trainer.hpp"

// All that the coordinator and a worker say to each other:
//
//   coordinator   Setup          Assign, Cancel, Heartbeat …   Halt          Exit
//   worker              Ready    Report, Heartbeat …                Halted
//
// Exit may come at any time, and so may a worker's ErrorInfo, which asks that the race stop.
namespace qrace::protocol {

struct Setup {
  std::string data;  ///< The resolved [data] table, as JSON; "null" without one.
  Seed seed = 0;
  std::vector<std::string> families;  ///< Those that the candidates use.
  std::string study_directory;
  std::string output_directory;
  Device device = Device::automatic;
  std::uint32_t trainers = 0;     ///< On each worker; 0 lets the worker choose.
  std::uint32_t cohort_size = 0;  ///< Likewise.
  double run_timeout = kInfinity;
  double worker_timeout = 0;       ///< The silence, in seconds, after which the coordinator gives up on a worker.
  bool maximize = false;           ///< Trainers give a score, whose negative the worker reports as the loss.
  std::vector<std::string> files;  ///< Those that commands may name, from the study's directory.

  static auto fields(auto& self) {
    return std::tie(self.data, self.seed, self.families, self.study_directory, self.output_directory, self.device,
                    self.trainers, self.cohort_size, self.run_timeout, self.worker_timeout, self.maximize, self.files);
  }
};

/// A worker has loaded the data.
struct Ready {
  std::string data_fingerprint;
  std::string backend;            ///< The kind, of which a race uses one.
  std::string placement;          ///< Its host, cores and device, in words.
  std::uint32_t trainers = 0;     ///< How many cohorts it trains side by side.
  std::uint32_t cohort_size = 1;  ///< The most runs in one.
  std::uint32_t slots = 0;        ///< The runs whose clocks go at once; 0 for a cohort a trainer.
  std::uint32_t most_runs = 0;    ///< That it should have at a time; likewise.
  std::string data_summary;  ///< JSON: the sets of events, and a baseline. Only the first worker of a node makes it.
  std::string host;
  std::vector<std::string> fingerprints;  ///< Of the Setup's files; empty where there is none.

  static auto fields(auto& self) {
    return std::tie(self.data_fingerprint, self.backend, self.placement, self.trainers, self.cohort_size, self.slots,
                    self.most_runs, self.data_summary, self.host, self.fingerprints);
  }
};

struct Assign {
  std::vector<std::vector<Job>> cohorts;

  static auto fields(auto& self) { return std::tie(self.cohorts); }
};

/// The worker drops these runs and says nothing of them, unless they are finished already.
struct Cancel {
  std::vector<RunId> runs;

  static auto fields(auto& self) { return std::tie(self.runs); }
};

struct Result {
  RunId run;
  Outcome outcome;
  float seconds = 0;

  static auto fields(auto& self) { return std::tie(self.run, self.outcome, self.seconds); }
};

/// A run that the machine lost. It is never scored.
struct LostRun {
  RunId run;
  std::string reason;

  static auto fields(auto& self) { return std::tie(self.run, self.reason); }
};

struct Report {
  std::vector<Result> results;
  std::vector<LostRun> lost;

  static auto fields(auto& self) { return std::tie(self.results, self.lost); }
};

/// A worker sends these while it lives, and the coordinator answers each.
struct Heartbeat {};
/// The worker drops what it has not finished, reports what it has, and answers Halted.
struct Halt {};
struct Halted {};

struct Exit {
  ExitStatus status = exit_success;

  static auto fields(auto& self) { return std::tie(self.status); }
};

/// No peer sends this: the channel makes it when it learns that the peer is dead.
struct Died {};

using Message = std::variant<Setup, Ready, Assign, Cancel, Report, ErrorInfo, Heartbeat, Halt, Halted, Exit, Died>;

}  // namespace qrace::protocol
