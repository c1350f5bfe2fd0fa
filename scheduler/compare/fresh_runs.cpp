#include "scheduler/compare/fresh_runs.hpp"

#include <algorithm>
#include <deque>

#include "scheduler/coordinator/backlog.hpp"
#include "scheduler/race/verdict.hpp"

namespace qrace::compare {
namespace {

/// Beyond the instances of the race and of `verify --retrain`, so that their outputs stay as they are.
constexpr std::uint32_t kFirstInstance = 2 * study::kMostInstances;
/// Before each further control of a worker that has failed one.
constexpr std::array kPauses{0.5, 1.0, 2.0, 4.0};
constexpr int kMostRepeats = 8;

bool passed(const protocol::Outcome& outcome) { return outcome.ending == protocol::Ending::trained; }

/// The quickest run that passed, of a candidate that failed least and was tried most.
RunId choose_control(const Log& log) {
  std::vector<std::pair<std::int64_t, std::int64_t>> records(log.study.candidates.size());
  for (const auto& run : log.runs) {
    auto& [failed, minus_tried] = records[run.run.candidate];
    failed += run.ending != protocol::Ending::trained;
    --minus_tried;
  }
  const auto best = std::ranges::min_element(log.runs, {}, [&](const LoggedRun& run) {
    return std::tuple(run.ending != protocol::Ending::trained, records[run.run.candidate], run.seconds);
  });
  if (best == log.runs.end() || best->ending != protocol::Ending::trained) {
    throw InputError("no training of this race has ended well yet, so there is nothing to compare; resume it first");
  }
  return best->run;
}

}  // namespace

FreshRuns::FreshRuns(const Log& log, std::array<std::uint32_t, 2> candidates, Seed seed, WorkerPool& pool)
    : log_(log), candidates_(candidates), seed_(seed), pool_(pool), control_(make_job(log.study, choose_control(log))) {
  control_.attempt = protocol::Attempt::control;
}

protocol::Job FreshRuns::job_of(RunId run) const {
  auto job = make_job(log_.study, run);
  const auto& other = log_.study.candidates[candidates_[run.candidate == candidates_[0]]];
  job.seed = split(split(job.seed, other.parameters), seed_);
  return job;
}

PoolResults FreshRuns::collect() {
  auto results = pool_.collect();
  if (pool_.error()) throw_error(*pool_.error());
  for (const auto& finished : results.finished) ranks_.insert(finished.rank);
  std::erase_if(ranks_, [&](int rank) { return !pool_.is_working(rank); });
  return results;
}

void FreshRuns::train_missing(const std::vector<RunId>& runs, Results& results) {
  std::deque<RunId> waiting;
  std::ranges::copy_if(runs, std::back_inserter(waiting), [&](RunId run) { return !results.contains(run); });
  const CohortSource next = [&](std::size_t most) {
    std::vector<protocol::Job> cohort;
    for (; !waiting.empty() && cohort.size() < most; waiting.pop_front()) {
      if (!cohort.empty() && cohort[0].run.candidate != waiting.front().candidate) break;
      cohort.push_back(job_of(waiting.front()));
    }
    return cohort;
  };
  const auto is_wanted = [&](RunId run) { return std::ranges::binary_search(runs, run) && !results.contains(run); };
  for (Backoff backoff; results.size() < runs.size(); backoff.sleep()) {
    pool_.assign(next, next);
    auto news = collect();
    if (!news.empty()) backoff.reset();
    for (auto& finished : news.finished) {
      if (const auto run = finished.result.run; is_wanted(run)) results.emplace(run, std::move(finished));
    }
    std::ranges::copy_if(news.lost, std::back_inserter(waiting), is_wanted);
  }
}

std::optional<protocol::Outcome> FreshRuns::train_on(int rank, const protocol::Job& job) {
  if (!pool_.is_working(rank)) return {};
  pool_.give(rank, job);
  for (Backoff backoff;; backoff.sleep()) {
    for (auto& finished : collect().finished) {
      if (finished.rank == rank && finished.result.run == job.run) return std::move(finished.result.outcome);
    }
    if (!pool_.is_training(rank, job.run)) return {};
  }
}

bool FreshRuns::passes_control(int rank) {
  const auto outcome = train_on(rank, control_);
  if (outcome && !passed(*outcome)) control_note_ = outcome->note;
  return outcome && passed(*outcome);
}

bool FreshRuns::is_sound(int rank) {
  if (passes_control(rank)) return true;
  for (const double pause : kPauses) {
    if (!pool_.is_working(rank)) return false;
    const Stopwatch watch;
    for (Backoff backoff; watch.seconds() < pause; backoff.sleep()) collect();
    if (passes_control(rank)) return true;
  }
  if (pool_.is_working(rank)) {
    pool_.retire(rank, fmt::format("fails a training that passed in the race ({})", control_note_));
  }
  collect();
  return false;
}

RunLoss FreshRuns::repeat(RunId run, int failed_on) {
  auto job = job_of(run);
  job.attempt = protocol::Attempt::repeat;
  for (int attempt = 0; attempt < kMostRepeats && !ranks_.empty(); ++attempt) {
    const auto other = ranks_.upper_bound(failed_on);
    const int rank = other == ranks_.end() ? *ranks_.begin() : *other;
    if (!is_sound(rank)) continue;
    const auto outcome = train_on(rank, job);
    if (outcome && passed(*outcome)) return {as_loss(outcome->loss), true};
    if (outcome && passes_control(rank)) return {kInfinity};
  }
  throw MachineError("trainings that passed in the race now fail on and off, so nothing can be compared: {}",
                     control_note_);
}

std::vector<Step> FreshRuns::train(std::uint32_t count) {
  const auto first = kFirstInstance + std::exchange(next_step_, next_step_ + count);
  std::vector<RunId> runs;
  for (const auto candidate : candidates_) {
    for (std::uint32_t i = 0; i < count; ++i) runs.push_back({candidate, first + i});
  }
  std::ranges::sort(runs);

  // All that a broken worker gave is trained again, its successes too.
  Results results;
  while (results.size() < runs.size()) {
    train_missing(runs, results);
    std::set<int> suspects;
    for (const auto& [run, finished] : results) {
      if (!passed(finished.result.outcome)) suspects.insert(finished.rank);
    }
    for (const int rank : suspects) {
      if (!is_sound(rank)) std::erase_if(results, [&](const auto& entry) { return entry.second.rank == rank; });
    }
  }

  std::vector<Step> steps(count);
  for (const auto& [run, finished] : results) {
    const auto& outcome = finished.result.outcome;
    steps[run.instance - first][run.candidate == candidates_[1]] =
        passed(outcome) ? RunLoss(as_loss(outcome.loss), outcome.failed_before) : repeat(run, finished.rank);
  }
  return steps;
}

}  // namespace qrace::compare
