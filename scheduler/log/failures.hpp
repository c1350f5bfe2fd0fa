#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/log/log.hpp"
#include "scheduler/race/audit.hpp"

// What a log says of runs that failed, beyond their results. See docs/theory-failures.md.
namespace qrace {

inline constexpr std::string_view kFailuresRecord = "failures";

/// An attempt that gave no number. If its run has a finite loss in the log, that loss is an interval; if the run has
/// no result, it awaits its repeat.
struct FailedAttempt {
  RunId run;
  int rank = 0;
  protocol::Ending ending = protocol::Ending::failed;
  std::string note;
};

/// A candidate that the certificate is not about.
struct LeftOut {
  std::uint32_t candidate = 0;
  std::string cause;
  bool may_recover = false;  ///< It stopped working altogether, and is tried again before the race ends.
};

/// One record of the kind kFailuresRecord. Its parts apply in this order.
struct FailureNews {
  std::vector<FailedAttempt> failed;
  std::vector<RunId> excused;  ///< Their failures were those of a worker that proved broken.
  std::vector<RunId> voided;   ///< Results that leave the log.
  std::vector<std::uint32_t> restored;
  std::vector<LeftOut> set_aside;

  bool changes_the_race() const { return !voided.empty() || !restored.empty() || !set_aside.empty(); }
  bool empty() const { return failed.empty() && excused.empty() && !changes_the_race(); }
};

Record make_record(const FailureNews& news);

/// The sum of a log's FailureNews.
struct Failures {
  std::map<RunId, FailedAttempt> failed;
  std::map<std::uint32_t, LeftOut> set_aside;

  RunLoss loss_of(const LoggedRun& run) const { return {run.loss, run.loss < kInfinity && failed.contains(run.run)}; }
  std::vector<std::uint32_t> set_aside_candidates() const;
};

/// Throws InputError if a record is malformed.
Failures failures_of(const Log& log);

/// The counted runs that are intervals, and the candidates that are set aside.
Doubts doubts_of(const Log& log);

/// The candidates that were set aside, and those that left the race with nothing but crashes and time-outs counted.
std::vector<LeftOut> crashed_candidates(const Log& log);

/// Why a run failed, in one line: the first and the last of its note.
std::string cause_of(protocol::Ending ending, std::string_view note);

}  // namespace qrace
