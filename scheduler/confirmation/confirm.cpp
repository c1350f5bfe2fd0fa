#include "scheduler/confirmation/confirm.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <utility>

#include "common/base/text.hpp"
#include "common/study/sizes.hpp"
#include "scheduler/confirmation/confirmation.hpp"
#include "scheduler/confirmation/data_summary.hpp"
#include "scheduler/coordinator/backlog.hpp"

namespace qrace {
namespace {

/// A pilot may diverge on another kind of processor, though its run passed in the race.
constexpr std::uint32_t kMostPilots = 5;
/// Results go to the disk together, and a kill loses at most this much of them.
constexpr double kSaveSeconds = 1;

using Take = std::function<void(const protocol::Result&)>;

/// Trains the jobs, and hands each one's first result to `take`. Whatever else the workers report is dropped.
void train_jobs(WorkerPool& pool, std::vector<protocol::Job> jobs, const Take& take,
                const std::function<void()>& tend) {
  std::map<RunId, protocol::Job> open;
  std::deque<RunId> waiting;
  for (auto& job : jobs) {
    waiting.push_back(job.run);
    open.emplace(waiting.back(), std::move(job));
  }
  const CohortSource next = [&](std::size_t most) {
    std::vector<protocol::Job> cohort;
    for (; !waiting.empty() && cohort.size() < most; waiting.pop_front()) {
      if (const auto job = open.find(waiting.front()); job != open.end()) cohort.push_back(job->second);
    }
    return cohort;
  };
  for (Backoff backoff; !open.empty(); backoff.sleep()) {
    if (pool.error()) throw_error(*pool.error());
    tend();
    pool.assign(next, next);
    const PoolResults results = pool.collect();
    if (!results.empty()) backoff.reset();
    waiting.insert(waiting.end(), results.lost.begin(), results.lost.end());
    for (const Finished& finished : results.finished) {
      if (open.erase(finished.result.run) > 0) take(finished.result);
    }
  }
}

/// The winner's counted runs, from the least loss up.
std::vector<LoggedRun> winning_runs(const Log& log, const Standing& standing) {
  const auto winner = *standing.summary.winner;
  std::vector<LoggedRun> runs;
  for (const LoggedRun& run : log.runs) {
    if (run.run.candidate == winner && run.run.instance < standing.candidates[winner].runs) runs.push_back(run);
  }
  std::ranges::sort(runs, {}, [](const LoggedRun& run) { return std::pair(run.loss, run.run.instance); });
  return runs;
}

/// Repeats a run at the guarantee's quantile, whose errors on the test events choose the cap. That it passes also shows
/// that the trainer still works, before failures would use up the hold-out.
std::vector<double> run_pilot(const Log& log, std::span<const LoggedRun> passed, std::size_t place, WorkerPool& pool,
                              const std::function<void()>& tend) {
  protocol::Outcome outcome;
  for (std::uint32_t attempt = 0; attempt < kMostPilots && attempt <= place; ++attempt) {
    protocol::Job job = make_job(log.study, passed[place - attempt].run);
    job.run.instance = kFirstConfirmationInstance - 1 - attempt;
    job.scoring = {.purpose = protocol::Purpose::pilot};
    train_jobs(pool, {std::move(job)}, [&](const protocol::Result& result) { outcome = result.outcome; }, tend);
    if (outcome.ending == protocol::Ending::trained) return std::move(outcome.scores.confirmation);
  }
  throw MachineError("the winner cannot be confirmed, since runs of it that passed in the race now end as \"{}\"{}{}",
                     name_of(outcome.ending), outcome.note.empty() ? "" : ": ", outcome.note);
}

void train_on_holdout(const Confirmation& confirmation, WorkerPool& pool, LogWriter& writer,
                      const std::function<void()>& tend) {
  const ConfirmationPlan& plan = confirmation.plan;
  const study::Guarantee guarantee = writer.log().study.config.guarantee;
  std::vector<protocol::Job> jobs;
  for (std::uint32_t number = 0; number < plan.trainings; ++number) {
    if (confirmation.runs.contains(number)) continue;
    jobs.push_back(make_job(writer.log().study, {plan.candidate, kFirstConfirmationInstance + number}));
    jobs.back().scoring = {protocol::Purpose::confirm, plan.risk, plan.terms};
  }
  ConfirmationRuns unsaved;
  const auto save = [&] {
    if (!unsaved.empty()) writer.append(runs_record(guarantee, plan.candidate, std::exchange(unsaved, {})));
  };
  const Take take = [&](const protocol::Result& result) {
    const auto& bounds = result.outcome.scores.confirmation;
    ConfirmationRun& run = unsaved[result.run.instance - kFirstConfirmationInstance];
    run.seconds = result.seconds;
    if (result.outcome.ending != protocol::Ending::trained || result.outcome.failed_before || bounds.empty()) return;
    run.estimate = result.outcome.loss;
    run.bound = study::oriented(guarantee, bounds[0]);
  };
  const Stopwatch watch;
  Every saving(kSaveSeconds);
  try {
    train_jobs(pool, std::move(jobs), take, [&] {
      if (saving.due(watch.seconds())) save();
      tend();
    });
  } catch (const Error&) {
    save();
    throw;
  }
  save();
}

}  // namespace

void confirm_winner(const Standing& standing, WorkerPool& pool, LogWriter& writer, const std::function<void()>& tend) {
  const Log& log = writer.whole_log();
  if (!confirmation_is_due(log, standing.summary)) return;
  const auto& guarantee = log.study.config.guarantee;
  const auto winner = *standing.summary.winner;
  const auto runs = winning_runs(log, standing);
  const auto passed = std::span(runs).first(runs.size() - std::ranges::count(runs, kInfinity, &LoggedRun::loss));
  if (passed.empty()) return;
  const double failure_share = 1 - static_cast<double>(passed.size()) / static_cast<double>(runs.size());
  const auto begun = find_confirmation(log, winner);
  const auto trainings = begun ? begun->plan.trainings
                               : study::confirm_runs_of(log.study.settings)
                                     .value_or(usual_trainings(guarantee, standing.summary.runs, failure_share));
  fmt::print(stderr, "Confirming {} on {}, with {}\n", log.study.candidates[winner].name,
             counted(data_summary(log).value().holdout_events, "hold-out event"),
             counted(trainings - (begun ? begun->runs.size() : 0), "more training"));

  pool.cancel_if([](RunId) { return true; });
  const auto place = std::min(passed.size() - 1, static_cast<std::size_t>(guarantee.quantile * runs.size()));
  auto terms = run_pilot(log, passed, place, pool, tend);
  if (!begun) {
    auto plan = plan_confirmation(guarantee, winner, trainings);
    plan.terms = std::move(terms);
    writer.append(plan_record(plan));
  }
  train_on_holdout(find_confirmation(log, winner).value(), pool, writer, tend);
  writer.append(Record{.kind = std::string(kNewEventsRecord),
                       .body = new_events_json(log, find_confirmation(log, winner).value())});
}

}  // namespace qrace
