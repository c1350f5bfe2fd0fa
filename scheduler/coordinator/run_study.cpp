#include "scheduler/coordinator/run_study.hpp"

#include <algorithm>
#include <ctime>

#include "common/base/text.hpp"
#include "common/base/version.hpp"
#include "scheduler/confirmation/confirm.hpp"
#include "scheduler/confirmation/confirmation.hpp"
#include "scheduler/confirmation/data_summary.hpp"
#include "scheduler/coordinator/coordinator.hpp"
#include "scheduler/log/growth.hpp"
#include "scheduler/log/resume.hpp"
#include "scheduler/log/writer_lock.hpp"
#include "scheduler/report/progress.hpp"

namespace qrace {
namespace {

/// Racing stops this share of the time limit early, and at most so many seconds, to leave time for the log.
constexpr double kReserveShare = 0.05;
constexpr double kLongestReserve = 30;

void announce(const Log& log, const PoolInfo& pool_info) {
  const auto candidates = counted(log.study.candidates.size(), "candidate");
  const auto what = log.runs.empty()
                        ? fmt::format("Racing {}", candidates)
                        : fmt::format("Resuming {} from {}", candidates, counted(log.runs.size(), "training"));
  fmt::print(stderr, "{} on {}, {} at a time\n{}", what, counted(pool_info.workers, "worker"),
             counted(pool_info.slots, "training"), pool_info.placement);
}

}  // namespace

RaceEnd run_study(study::Study study, const RunOptions& options, WorkerPool& pool, const Stopwatch& watch) {
  const Journal journal(options.log_file);
  const WriterLock lock(journal.lock_file(), options.lock_wait);
  adopt_logged_split(study, options.log_file);
  const auto format = options.salvage ? adopt_format_of_orphan(study, journal) : kLogFormat;
  // Loading takes long, and where there are no locks an older writer goes on meanwhile, so the log is read after it.
  const auto pool_info = start_workers(pool, study, options.workers);
  auto segments = journal.open_segments();
  auto found = find_log(journal, study, options.extend);
  const bool resumes = found.has_value();
  if (!resumes && options.extend) {
    throw InputError("--extend adds to a race, and there is none in {}; name its log with --log, or leave --extend out",
                     options.log_file.string());
  }
  if (!resumes && !options.salvage) check_no_orphan(journal);

  // A smaller budget than is spent already must not take back what was counted.
  auto max_runs = options.max_runs;
  if (max_runs && resumes) max_runs = std::max(*max_runs, found->log.standing.summary.runs);

  Log log = resumes ? std::move(found->log) : Log{study, pool_info.data_fingerprint, pool_info.backend};
  if (!resumes) log.format = format;
  log.study.file = study.file;
  check_same_setup(log, pool_info.data_fingerprint, pool_info.backend);
  const auto damage = options.salvage ? Damage::skip_and_warn : Damage::refuse;
  const bool has_news = merge_segments(segments, log, damage) > 0;
  const bool changed = resumes && adopt_study(log, study, std::move(found->change));
  TrainerFiles files(log, pool_info.files, options.accepted_files);
  // A start that was killed may have ended the race, and not yet the checks of its failures.
  const bool is_unchecked =
      !segments.empty() && std::ranges::any_of(log.runs, [](const LoggedRun& run) { return run.loss == kInfinity; });
  if (!has_news && !changed && !is_unchecked && !files.has_accepted_change() && is_final(log.standing.summary.status) &&
      !confirmation_is_due(log, log.standing.summary)) {
    journal.remove_segments(std::numeric_limits<std::uint32_t>::max());
    return {std::move(log)};
  }

  log.starts.push_back({std::time(nullptr), 0, pool_info.workers, pool_info.slots, max_runs.value_or(0), version_text(),
                        pool_info.placement});
  if (auto record = files.news()) add_record(log, std::move(*record));
  add_data_summary(log, pool_info.data_summary);
  auto race = resume_race(log);
  log.standing = race->standing();
  announce(log, pool_info);
  segments.clear();  // NFS keeps a removed file in its folder while it is open.
  // The writer's thread changes the log's runs and standing, but never its study, to which only records add.
  LogWriter writer(journal, std::move(log));
  Progress progress(study::capacity_of(writer.log().study.groups), study.config.guarantee);
  const double reserve = std::min(kReserveShare * options.time_limit, kLongestReserve);
  Coordinator coordinator(std::move(race), pool, writer, std::move(files), watch);
  const auto confirm = [&](const Standing& standing, const std::function<void()>& tend) {
    progress.show_last(standing.summary);
    confirm_winner(standing, pool, writer, tend);
  };
  auto error =
      coordinator.run(options.time_limit - reserve, [&](const Summary& summary) { progress.show(summary); }, confirm);
  progress.show_last(coordinator.summary());

  // An empty log of a broken study would only stand in the way of the mended one.
  if (error && error->status == exit_bad_input && writer.is_closed() && writer.log().runs.empty()) {
    remove(journal.log_file());
  }
  return {std::move(writer.log()), std::move(error)};
}

}  // namespace qrace
