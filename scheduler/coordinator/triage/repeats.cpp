// Whose failure it is: each failed run is repeated, on a worker that passes before and after.
#include <algorithm>
#include <iterator>
#include <tuple>

#include "scheduler/coordinator/triage/failure_triage.hpp"

namespace qrace {
namespace {

constexpr double kSecondsBeforeRepeat = 0.1;
/// With the pauses between them, these take about 20 s.
constexpr int kMostFailedOwnControls = 8;
/// After so many failures in a row a candidate's later runs wait, and it keeps away from a place if it can.
constexpr int kStreak = 2;

}  // namespace

bool FailureTriage::intercepts(RunId run) {
  if (ordered_.contains(run)) return true;
  const auto found = cases_.find(run.candidate);
  if (found == cases_.end()) return false;
  Case& own = found->second;
  if (own.suspects.contains(run.instance)) return true;
  if (!is_held_back(own, run) && !needs_placing(own)) return false;
  own.intercepted.insert(run.instance);
  open_cases_.insert(run.candidate);
  has_news_ = true;
  return true;
}

/// The race cannot count it before the earlier failure is ruled on, and in an outage it would only fail too.
bool FailureTriage::is_held_back(const Case& own, RunId run) const {
  return own.failures_in_a_row >= kStreak && !own.suspects.empty() && own.suspects.begin()->first < run.instance;
}

/// A candidate that fails at one place, or under load, and passes otherwise, is trained where it passes. That is
/// chosen before a run begins, so it hides no failure.
bool FailureTriage::needs_placing(const Case& own) const {
  return own.slow_intervals >= kStreak ||
         (own.intervals > 0 &&
          std::ranges::any_of(own.failures_at, [](const auto& at) { return at.second >= kStreak; }));
}

void FailureTriage::pursue(std::uint32_t candidate, Case& own, double now) {
  if (set_aside_.contains(candidate)) return;
  for (auto entry = own.suspects.begin(); entry != own.suspects.end();) {
    entry = pursue(entry->second, own, now) ? own.suspects.erase(entry) : std::next(entry);
  }
  place_intercepted(candidate, own);
}

bool FailureTriage::pursue(Suspect& suspect, Case& own, double now) {
  using Stage = Suspect::Stage;
  const RunId run = suspect.first.run;
  if (suspect.stage == Stage::uncleared) {
    // A broken worker's failures are void, and would make needless intervals.
    if (const auto origin = workers_.find(suspect.first.rank);
        origin != workers_.end() && !origin->second.is_gone && origin->second.cleared_until < suspect.since) {
      if (host_.needs(run)) origin->second.wanted_until = std::max(origin->second.wanted_until, suspect.since);
      return false;
    }
    log_failure(suspect);
    suspect.stage = Stage::waiting;
  }
  if (suspect.examiner && workers_.at(*suspect.examiner).is_gone) {
    suspect.examiner.reset();
    suspect.stage = Stage::waiting;
  }
  if (suspect.stage == Stage::repeating && !ordered_.contains(run)) suspect.stage = Stage::waiting;
  if (suspect.stage == Stage::repeating || !host_.needs(run)) return false;

  if (suspect.stage == Stage::failed_twice) {
    if (!is_vouched_for(workers_.at(*suspect.examiner), suspect, own, suspect.since, now)) return false;
    if (!controls_.of(run.candidate)) own.unvouched.push_back(suspect.first);
    admit(*suspect.examiner, std::move(suspect.second), false);
    return true;
  }
  // A time-out takes a whole worker for long, and the race may need no more after this one.
  const bool is_slow = suspect.first.ending == protocol::Ending::timed_out;
  if (now < suspect.since + kSecondsBeforeRepeat || ordered_.contains(run)) return false;
  if (is_slow && own.suspects.begin()->first != run.instance) return false;
  if (!suspect.examiner) {
    const auto* chosen = choose_worker(run, &own, suspect.first.rank);
    if (!chosen) return false;
    suspect.examiner = chosen->site.rank;
  }
  WorkerHealth& worker = workers_.at(*suspect.examiner);
  if (is_vouched_for(worker, suspect, own, own.last_failure, now) && order(worker, run, Reason::repeat, is_slow)) {
    suspect.stage = Stage::repeating;
  }
  return false;
}

/// Whether the worker has passed a run that began at `since` or later; if not, sees to it that it tries. Where the
/// candidate has ever passed, the run must be one of its own, since an outage may hit no other.
bool FailureTriage::is_vouched_for(WorkerHealth& worker, const Suspect& suspect, Case& own, double since, double now) {
  const auto candidate = suspect.first.run.candidate;
  const int rank = worker.site.rank;
  const auto control = controls_.of(candidate);
  if (!control || own.failed_controls >= kMostFailedOwnControls) {
    if (control) since = own.last_failure;
    worker.wanted_until = std::max(worker.wanted_until, since);
    if (control && worker.cleared_until >= since) {
      set_aside(candidate, "it stopped working, even in a run that had passed: " + own.last_cause, true);
    }
    return !control && worker.cleared_until >= since;
  }
  if (const auto passed = own.cleared_until.find(rank); passed != own.cleared_until.end() && passed->second >= since) {
    return true;
  }
  if (now >= own.next_control && worker.failed_controls == 0 && !host_.is_training_any(rank, candidate)) {
    order(worker, *control, Reason::own_control, suspect.first.ending == protocol::Ending::timed_out);
  }
  return false;
}

void FailureTriage::place_intercepted(std::uint32_t candidate, Case& own) {
  for (auto instance = own.intercepted.begin(); instance != own.intercepted.end();
       instance = own.intercepted.erase(instance)) {
    const RunId run{candidate, *instance};
    if (admitted_.contains(run) || ordered_.contains(run) || own.suspects.contains(run.instance)) continue;
    if (is_held_back(own, run)) return;
    if (!needs_placing(own)) {
      host_.release(run);
      continue;
    }
    if (!host_.needs(run)) return;
    auto* worker = choose_worker(run, &own, {});
    if (!worker || worker->orders.size() > worker->site.trainers) return;
    if (!order(*worker, run, Reason::first, own.slow_intervals >= kStreak)) return;
  }
}

WorkerHealth* FailureTriage::choose_worker(RunId run, const Case* own, std::optional<int> not_rank) {
  const auto origin = workers_.find(not_rank.value_or(-1));
  const auto drawback = [&](const WorkerHealth& worker) {
    const int rank = worker.site.rank;
    const int failures = own && own->failures_at.contains(worker.place) ? own->failures_at.at(worker.place) : 0;
    const bool is_near = origin != workers_.end() && origin->second.place == worker.place;
    // The repeats of one candidate go to one worker, where they share their controls.
    const auto load = not_rank ? 0 : worker.orders.size();
    return std::tuple(worker.failed_controls > 0, failures, is_near, rank == not_rank, load,
                      split(run.candidate, rank));
  };
  WorkerHealth* best = nullptr;
  for (auto& [rank, worker] : workers_) {
    if (!worker.is_gone && (!best || drawback(worker) < drawback(*best))) best = &worker;
  }
  return best;
}

}  // namespace qrace
