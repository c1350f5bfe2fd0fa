#include "scheduler/coordinator/triage/failure_triage.hpp"

#include <algorithm>
#include <utility>

namespace qrace {
namespace {

constexpr std::uint32_t kProbes = 16;

std::vector<RunId> draw_probes(std::uint32_t candidates) {
  // A regular stride could keep one of the grid's axes at one value.
  Random random(candidates);
  std::vector<RunId> probes;
  for (std::uint32_t i = kProbes; i-- > 0;) {
    probes.push_back(candidates <= kProbes ? RunId{i % candidates, i / candidates}
                                           : RunId{static_cast<std::uint32_t>(random.below(candidates)), 0});
  }
  return probes;
}

protocol::Attempt attempt_for(Reason reason) {
  if (reason == Reason::first) return protocol::Attempt::first;
  return reason == Reason::repeat || reason == Reason::last_try ? protocol::Attempt::repeat
                                                                : protocol::Attempt::control;
}

}  // namespace

FailureTriage::FailureTriage(const Log& log, std::span<const WorkerSite> workers, TriageHost& host)
    : log_(log), host_(host), probes_(draw_probes(log.study.candidates.size())) {
  std::map<std::string, int> nodes;
  for (const auto& site : workers) nodes.try_emplace(site.node, nodes.size());
  for (const auto& site : workers)
    workers_[site.rank] = {.site = site, .place = nodes.size() > 1 ? nodes[site.node] : site.rank};
  recall(log);
}

void FailureTriage::recall(const Log& log) {
  auto failures = failures_of(log);
  results_of_.resize(log.study.candidates.size());
  std::map<std::pair<std::uint32_t, int>, std::vector<RunId>> uncleared;  // By start and rank.
  for (const auto& logged : log.runs) {
    const RunId run = logged.run;
    admitted_.insert(run);
    ++results_of_[run.candidate];
    const auto failure = failures.failed.extract(run);
    if (logged.ending == protocol::Ending::trained) {
      controls_.add(run, logged.seconds);
      uncleared.erase({logged.start, logged.rank});
      if (failure) {
        Case& own = open_case(run.candidate, 0);
        ++own.intervals;
        own.last_cause = failure.mapped().note;
      }
    } else if (failure) {
      if (!controls_.of(run.candidate)) open_case(run.candidate, 0).unvouched.push_back(failure.mapped());
    } else if (logged.ending == protocol::Ending::diverged && host_.is_built_in(run.candidate)) {
      uncleared[{logged.start, logged.rank}].push_back(run);
    }
  }
  for (auto& [worker, runs] : uncleared) samples_.push_back({runs.back(), -1, std::move(runs)});
  for (auto& [run, attempt] : failures.failed) {
    attempt.rank = -1;  // Ranks are dealt anew at each start.
    Suspect& suspect = add_suspect(std::move(attempt), 0);
    suspect.is_logged = true;
  }
  set_aside_ = std::move(failures.set_aside);
  for (const auto& [candidate, left_out] : set_aside_) open_case(candidate, 0);
}

void FailureTriage::take(int rank, protocol::Result result, double now) {
  WorkerHealth& worker = workers_.at(rank);
  const auto reason = end_order(worker, result.run);
  has_news_ |= reason.has_value() || worker.is_draining;
  // What a worker sends after it was retired for its failures is as void as the rest.
  if (worker.is_gone && worker.failed_controls > 0) return;
  if (result.outcome.ending == protocol::Ending::trained) {
    take_pass(worker, reason, std::move(result), now);
  } else {
    take_failure(worker, reason, std::move(result), now);
  }
}

void FailureTriage::take_pass(WorkerHealth& worker, std::optional<Reason> reason, protocol::Result result, double now) {
  const RunId run = result.run;
  // A run that began before a failure may have begun before the worker broke.
  const double began = now - result.seconds;
  has_news_ |= worker.needs_pass() || worker.is_suspect();
  worker.cleared_until = std::max(worker.cleared_until, began);
  while (!worker.uncleared.empty() && worker.uncleared.front().arrived <= began) worker.uncleared.pop_front();
  worker.failures_in_a_row = worker.divergences_in_a_row = worker.failed_controls = 0;
  if (const auto found = cases_.find(run.candidate); found != cases_.end()) {
    Case& own = found->second;
    own.cleared_until[worker.site.rank] = std::max(own.cleared_until[worker.site.rank], began);
    own.failures_at.erase(worker.place);
    own.failures_in_a_row = own.failed_controls = 0;
    has_news_ |= open_cases_.contains(run.candidate);
  }

  if (reason == Reason::sample) return take_sample(run, true, now);
  if (reason == Reason::last_try) return take_last_try(worker.site.rank, std::move(result), now);
  if (reason == Reason::control || reason == Reason::own_control) {
    if (const auto aside = set_aside_.find(run.candidate); aside != set_aside_.end() && aside->second.may_recover) {
      set_aside_.erase(aside);
      std::erase_if(rulings_.news.set_aside, [&](const LeftOut& left) { return left.candidate == run.candidate; });
      rulings_.news.restored.push_back(run.candidate);
    }
    return;
  }
  if (admitted_.contains(run)) return;
  if (result.outcome.failed_before && !find_suspect(run)) {
    add_suspect({run, worker.site.rank, protocol::Ending::failed, result.outcome.note}, now);
  }
  Suspect* suspect = find_suspect(run);
  if (suspect) {
    log_failure(*suspect);
    count_interval(suspect->first);
    if (const auto origin = workers_.find(suspect->first.rank);
        origin != workers_.end() && suspect->stage == Suspect::Stage::uncleared) {
      std::erase_if(origin->second.uncleared, [&](const auto& report) { return report.run == run; });
    }
    cases_.at(run.candidate).suspects.erase(run.instance);
  }
  worker.last_pass = run;
  if (!suspect) worker.uncleared.push_back({run, now});  // An interval holds whatever becomes of the worker.
  admit(worker.site.rank, std::move(result), suspect != nullptr);
}

void FailureTriage::take_failure(WorkerHealth& worker, std::optional<Reason> reason, protocol::Result result,
                                 double now) {
  const RunId run = result.run;
  const auto ending = result.outcome.ending;
  if (reason == Reason::sample) return take_sample(run, false, now);
  if (reason == Reason::last_try) return;
  const bool is_first = reason.value_or(Reason::first) == Reason::first;
  if (is_first && (admitted_.contains(run) || find_suspect(run))) return;
  if (is_first && ending == protocol::Ending::diverged && !worker.is_distrusted && host_.is_built_in(run.candidate)) {
    return take_divergence(worker, std::move(result), now);
  }

  has_news_ = true;
  worker.last_failure = result.outcome.note.empty() ? cause_of(ending, "") : result.outcome.note;
  if (reason == Reason::control) {
    worker.next_control = now + pause_after(++worker.failed_controls);
    return;
  }
  ++worker.failures_in_a_row;
  Case& own = open_case(run.candidate, now);
  ++own.failures_at[worker.place];
  ++own.failures_in_a_row;
  own.last_failure = now;
  own.last_cause = cause_of(ending, result.outcome.note);
  if (reason == Reason::own_control) {
    own.next_control = now + pause_after(++own.failed_controls);
    worker.wanted_until = now;
    for (auto& [instance, suspect] : own.suspects) {
      if (suspect.examiner != worker.site.rank || suspect.stage == Suspect::Stage::uncleared) continue;
      suspect.stage = Suspect::Stage::waiting;
      suspect.examiner.reset();
    }
  } else if (is_first) {
    worker.uncleared.push_back({run, now});
    Suspect& suspect = add_suspect({run, worker.site.rank, ending, std::move(result.outcome.note)}, now);
    // A start without its environment fails everything, and should leave no trace if it is cut short.
    if (worker.has_passed()) log_failure(suspect);
  } else if (Suspect* suspect = find_suspect(run); suspect && suspect->stage == Suspect::Stage::repeating) {
    suspect->stage = Suspect::Stage::failed_twice;
    suspect->since = now;
    suspect->second = std::move(result);
  }
}

void FailureTriage::admit(int rank, protocol::Result result, bool is_interval) {
  const RunId run = result.run;
  admitted_.insert(run);
  if (result.outcome.ending == protocol::Ending::trained) controls_.add(run, result.seconds);
  if (run.candidate >= results_of_.size()) results_of_.resize(run.candidate + 1);
  ++results_of_[run.candidate];
  ++workers_.at(rank).results;
  ++new_results_;
  rulings_.admitted.push_back({rank, std::move(result), is_interval});
}

void FailureTriage::make_void(RunId run) {
  if (!admitted_.contains(run)) return;
  admitted_.erase(run);
  controls_.remove(run);
  --results_of_[run.candidate];
  if (std::erase_if(rulings_.admitted, [&](const Admitted& item) { return item.result.run == run; }) == 0) {
    rulings_.news.voided.push_back(run);
  }
  host_.release(run);
}

FailureTriage::Case& FailureTriage::open_case(std::uint32_t candidate, double now) {
  open_cases_.insert(candidate);
  return cases_.try_emplace(candidate, Case{.first_failure = now, .last_failure = now}).first->second;
}

FailureTriage::Suspect& FailureTriage::add_suspect(FailedAttempt attempt, double now) {
  has_news_ = true;
  const RunId run = attempt.run;
  return open_case(run.candidate, now).suspects[run.instance] = {.first = std::move(attempt), .since = now};
}

FailureTriage::Suspect* FailureTriage::find_suspect(RunId run) {
  const auto own = cases_.find(run.candidate);
  if (own == cases_.end()) return nullptr;
  const auto found = own->second.suspects.find(run.instance);
  return found == own->second.suspects.end() ? nullptr : &found->second;
}

void FailureTriage::log_failure(Suspect& suspect) {
  if (!std::exchange(suspect.is_logged, true)) rulings_.news.failed.push_back(suspect.first);
}

bool FailureTriage::order(WorkerHealth& worker, RunId run, Reason reason, bool alone) {
  const int rank = worker.site.rank;
  if (worker.trains_alone || worker.orders.contains(run) || host_.is_training(rank, run)) return false;
  if (alone && host_.runs_on(rank) > 0) {
    worker.is_draining = true;
    return false;
  }
  if (!alone && worker.is_draining && reason != Reason::control) return false;
  worker.trains_alone = alone;
  worker.orders[run] = reason;
  ordered_.insert(run);
  host_.give(rank, run, attempt_for(reason));
  return true;
}

std::optional<Reason> FailureTriage::end_order(WorkerHealth& worker, RunId run) {
  const auto entry = worker.orders.extract(run);
  if (!entry) return {};
  worker.trains_alone = false;
  ordered_.erase(ordered_.find(run));
  // The race may have asked for it meanwhile.
  if (!admitted_.contains(run)) host_.release(run);
  return entry.mapped();
}

void FailureTriage::advance(double now) {
  has_news_ = false;
  for (auto& [rank, worker] : workers_) check(worker);
  for (auto candidate = open_cases_.begin(); candidate != open_cases_.end();) {
    Case& own = cases_.at(*candidate);
    pursue(*candidate, own, now);
    candidate = own.suspects.empty() && own.intercepted.empty() ? open_cases_.erase(candidate) : std::next(candidate);
  }
  order_samples();
  for (auto& [rank, worker] : workers_) {
    // Where nothing has passed there is no control to give, and divergences alone are no reason to stop.
    const bool is_held = worker.is_suspect() && (!controls_.empty() || worker.needs_pass());
    if (is_held) give_control(worker, now);
    host_.set_open(rank, !is_held && !worker.is_draining && !worker.trains_alone);
  }
  check_share_of_intervals();
}

}  // namespace qrace
