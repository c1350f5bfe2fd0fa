#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/protocol/trainer.hpp"

namespace qrace {

/// A worker, as the triage knows it from the start.
struct WorkerSite {
  int rank = 0;
  std::string node;
  std::uint32_t trainers = 1;
};

/// All that the triage sees of the race and the workers, and all that it does to them. A test simulates it.
class TriageHost {
 public:
  virtual ~TriageHost() = default;

  /// Whether the current round waits for the run.
  virtual bool needs(RunId run) const = 0;
  /// Lets the race hand the run out again.
  virtual void release(RunId run) = 0;
  /// Whether the candidate is one of our own models, whose divergence follows from its seed.
  virtual bool is_built_in(std::uint32_t candidate) const = 0;
  virtual std::string name_of(std::uint32_t candidate) const = 0;

  virtual bool is_working(int rank) const = 0;
  virtual std::size_t runs_on(int rank) const = 0;
  virtual bool has_idle_trainer(int rank) const = 0;
  virtual bool is_training(int rank, RunId run) const = 0;
  virtual bool is_training_any(int rank, std::uint32_t candidate) const = 0;

  /// Gives a worker a run that it does not have, however busy it is.
  virtual void give(int rank, RunId run, protocol::Attempt attempt) = 0;
  /// A worker that is not open gets only the runs that the triage gives it.
  virtual void set_open(int rank, bool is_open) = 0;
  /// Takes a worker's runs back, and gives it no more. `what_happened` follows "rank 3".
  virtual void retire(int rank, std::string_view what_happened) = 0;
};

}  // namespace qrace
