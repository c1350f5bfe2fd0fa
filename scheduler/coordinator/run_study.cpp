#include "scheduler/coordinator/run_study.hpp"

#include <ctime>

#include "common/text.hpp"
#include "common/version.hpp"
#include "scheduler/coordinator/coordinator.hpp"
#include "scheduler/log/resume.hpp"
#include "scheduler/log/writer_lock.hpp"
#include "scheduler/report/progress.hpp"

namespace qrace {
namespace {

/// Racing stops this share of the time limit early, and at most so many seconds, to leave time for the log.
constexpr double kReserveShare = 0.05;
constexpr double kLongestReserve = 30;

void announce(const Log& log, const Turnout& turnout) {
  const auto candidates = counted(log.study.candidates.size(), "candidate");
  const auto what = log.runs.empty()
                        ? fmt::format("Racing {}", candidates)
                        : fmt::format("Resuming {} from {}", candidates, counted(log.runs.size(), "training"));
  fmt::print(stderr, "{} on {}, {} at a time\n{}", what, counted(turnout.workers, "worker"),
             counted(turnout.slots, "training"), turnout.placement);
}

}  // namespace

RaceEnd run_study(const Study& study, const RunOptions& options, Crew& crew, const Stopwatch& watch) {
  const Journal journal(options.log_file);
  const WriterLock lock(journal.lock_file(), options.lock_wait);
  // Loading takes long, and where there are no locks an older writer goes on meanwhile, so the log is read after it.
  const auto turnout = muster(crew, study, options.workers);
  auto segments = journal.open_segments();
  auto found = find_log(journal, study);
  const bool resumes = found.has_value();
  if (!resumes && !options.salvage) check_no_orphan(journal);

  // A smaller budget than is spent already must not take back what was counted.
  auto max_runs = options.max_runs;
  if (max_runs && resumes) max_runs = std::max(*max_runs, found->standing.summary.runs);

  Log log = resumes ? std::move(*found) : Log{study, turnout.data_fingerprint, turnout.backend};
  check_same_equipment(log, turnout.data_fingerprint, turnout.backend);
  const auto damage = options.salvage ? Damage::skip_and_warn : Damage::refuse;
  if (merge_segments(segments, log, damage) == 0 && is_final(log.standing.summary.status)) {
    journal.remove_segments(std::numeric_limits<std::uint32_t>::max());
    return {std::move(log)};
  }

  log.starts.push_back(
      {std::time(nullptr), 0, turnout.workers, turnout.slots, max_runs.value_or(0), version_text(), turnout.placement});
  const auto race = resume_race(log);
  log.standing = race->standing();
  announce(log, turnout);
  segments.clear();  // NFS keeps a removed file in its folder while it is open.
  // The writer's thread changes the log's runs and standing, but never its study.
  LogWriter writer(journal, std::move(log));
  Progress progress(study.candidates.size());
  const double reserve = std::min(kReserveShare * options.time_limit, kLongestReserve);
  auto trouble = Coordinator(writer.log().study, *race, crew, writer, watch)
                     .run(options.time_limit - reserve, [&](const Summary& summary) { progress.show(summary); });
  progress.show_last(race->summary());

  // An empty log of a broken study would only stand in the way of the mended one.
  if (trouble && trouble->status == exit_bad_input && writer.is_closed() && writer.log().runs.empty()) {
    remove(journal.log_file());
  }
  return {std::move(writer.log()), std::move(trouble)};
}

}  // namespace qrace
