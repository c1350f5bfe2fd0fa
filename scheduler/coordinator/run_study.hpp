#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/coordinator/jobs.hpp"
#include "scheduler/log/log.hpp"

namespace qrace {

struct RunOptions {
  std::filesystem::path log_file;
  WorkerOptions workers;
  std::optional<std::uint64_t> max_runs;
  double time_limit = kInfinity;  ///< By when all must be saved, in seconds on the start's watch.
  double lock_wait = 0;
  bool salvage = false;
  bool extend = false;
  std::vector<std::string> accepted_files;  ///< Those of the trainer whose change is harmless.
};

struct RaceEnd {
  Log log;
  std::optional<ErrorInfo> error;  ///< Why it stopped early.
};

/// One start of a race: takes the log, begins or resumes it, and races until the end or until something stops it.
/// Throws if the race cannot start; a log that was there is then untouched.
RaceEnd run_study(study::Study study, const RunOptions& options, WorkerPool& pool, const Stopwatch& watch);

}  // namespace qrace
