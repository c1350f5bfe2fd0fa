// What makes a race with failures end: candidates are set aside, or it stops, and some get a last try.
#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/text.hpp"
#include "scheduler/coordinator/triage/failure_triage.hpp"
#include "scheduler/race/bounds/ranks.hpp"

namespace qrace {
namespace {

/// One short outage makes fewer, and a candidate outgrows those.
constexpr std::uint32_t kLeastIntervals = 64;
/// A share is shown to exceed a rate when Chernoff's bound on so many is below e to the minus this.
constexpr double kEvidence = 20;
constexpr double kMostShareOfIntervals = 0.03;
/// An interval moves a mean's ceiling by the whole cap.
constexpr double kMostShareUnderMean = 0.001;
constexpr double kSecondsBeforeLastTry = 5;

bool exceeds(double count, double total, double rate) {
  return count >= kLeastIntervals && count > rate * total &&
         (count >= total || total * divergence(count / total, rate) >= kEvidence);
}

}  // namespace

void FailureTriage::count_interval(const FailedAttempt& attempt) {
  const auto candidate = attempt.run.candidate;
  Case& own = cases_.at(candidate);
  ++own.intervals;
  ++new_intervals_;
  if (++own.new_intervals > (cases_.contains(most_flaky_) ? cases_.at(most_flaky_).new_intervals : 0))
    most_flaky_ = candidate;
  own.slow_intervals += attempt.ending == protocol::Ending::timed_out;
  own.last_cause = cause_of(attempt.ending, attempt.note);
  if (const auto origin = workers_.find(attempt.rank); origin != workers_.end()) ++origin->second.intervals;

  const auto& config = log_.study.config;
  const double rate = study::by_quantile(config.guarantee) ? 1 - config.guarantee.rival_quantile : kMostShareUnderMean;
  const auto results = 1 + (candidate < results_of_.size() ? results_of_[candidate] : 0);
  if (study::certifies(config) && exceeds(own.intervals, results, rate)) {
    set_aside(candidate, fmt::format("{} of its {} runs failed, and passed when repeated: {}", own.intervals, results,
                                     own.last_cause));
  }
}

void FailureTriage::set_aside(std::uint32_t candidate, std::string cause, bool may_recover) {
  if (set_aside_.contains(candidate)) return;
  if (set_aside_.size() + 1 == log_.study.candidates.size()) {
    hopeless_ = fmt::format("nothing can be certified of {}, since {}", host_.name_of(candidate), cause);
    return;
  }
  // It is restored once at most, so that it cannot come and go for ever.
  may_recover &= !std::exchange(cases_.at(candidate).was_set_aside, true);
  rulings_.news.set_aside.push_back(set_aside_[candidate] = {candidate, std::move(cause), may_recover});
}

/// At the cap on its runs, a candidate without intervals is settled.
void FailureTriage::set_aside_stalled(const Standing& standing) {
  const auto drawback = [&](std::uint32_t candidate) {
    return std::pair(standing.candidates[candidate].runs, candidate != standing.summary.winner);
  };
  std::optional<std::uint32_t> stalled;
  for (const auto& [candidate, own] : cases_) {
    if (own.intervals == 0 || standing.candidates[candidate].fate == Fate::eliminated) continue;
    if (!stalled || drawback(candidate) > drawback(*stalled)) stalled = candidate;
  }
  if (!stalled) return;
  const Case& own = cases_.at(*stalled);
  set_aside(*stalled,
            fmt::format("{} of its {} runs failed and passed when repeated, which left its limits too far apart: {}",
                        own.intervals, results_of_[*stalled], own.last_cause));
}

void FailureTriage::check_share_of_intervals() const {
  if (!hopeless_.empty()) throw InputError("{}. Mend that, and choose another --log", hopeless_);
  if (new_intervals_ < kLeastIntervals) return;
  // One candidate's are its own affair.
  const Case& most = cases_.at(most_flaky_);
  if (!exceeds(new_intervals_ - most.new_intervals, new_results_, kMostShareOfIntervals)) return;
  throw InputError(
      "{} of {} failed and then passed when repeated, in several candidates, and so many keep a race from "
      "ending. The cause in {}: {}. Mend that, and run the same command again",
      with_commas(new_intervals_), counted(new_results_, "run"), host_.name_of(most_flaky_), most.last_cause);
}

bool FailureTriage::conclude(const Race& race, bool is_stalled, double now) {
  if (is_stalled) set_aside_stalled(race.standing());
  check_share_of_intervals();
  bool is_done = order_last_tries(now) && samples_.empty() && !rulings_.news.changes_the_race();
  for (auto& [rank, worker] : workers_) {
    if (worker.is_gone || controls_.empty() || worker.last_divergence <= worker.cleared_until) continue;
    worker.wanted_until = std::max(worker.wanted_until, worker.last_divergence);
    is_done = false;
  }
  return is_done;
}

bool FailureTriage::order_last_tries(double now) {
  bool is_done = true;
  for (auto& [candidate, own] : cases_) {
    const auto aside = set_aside_.find(candidate);
    const auto control =
        aside != set_aside_.end() && aside->second.may_recover ? controls_.of(candidate) : std::nullopt;
    if (!control && (own.unvouched.empty() || aside != set_aside_.end())) continue;
    const auto run = control ? *control : own.unvouched.front().run;
    if (!own.had_last_try && now >= own.first_failure + kSecondsBeforeLastTry) {
      const bool is_slow = !control && own.unvouched.front().ending == protocol::Ending::timed_out;
      auto* worker = choose_worker(run, &own, {});
      own.had_last_try = worker && order(*worker, run, control ? Reason::own_control : Reason::last_try, is_slow);
    }
    is_done &= own.had_last_try && !ordered_.contains(run);
  }
  return is_done;
}

/// The candidate works after all, so each failure that was scored against it is in doubt again.
void FailureTriage::take_last_try(int rank, protocol::Result result, double now) {
  Case& own = cases_.at(result.run.candidate);
  for (auto& attempt : std::exchange(own.unvouched, {})) {
    make_void(attempt.run);
    if (attempt.run == result.run) {
      count_interval(attempt);
      continue;
    }
    attempt.rank = -1;
    add_suspect(std::move(attempt), now).is_logged = true;
  }
  admit(rank, std::move(result), true);
}

}  // namespace qrace
