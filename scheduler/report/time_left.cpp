#include "scheduler/report/time_left.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace qrace {
namespace {

/// Small races are played out several times, for the median, while that takes fewer runs than this in all.
constexpr std::uint64_t kRunsToPlay = 40'000;
constexpr std::size_t kMostPlays = 7;
constexpr std::uint64_t kRunsASlot = 4;
/// Some guarantees end only at a budget. A race that has spent its own is played on for this many runs at most.
constexpr std::uint64_t kRunsBeyondBudget = 1'000'000;

using RunsByCandidate = std::vector<std::vector<const LoggedRun*>>;

/// The trainings that the last start had going at once. Cohorts seldom fill a GPU's slots, but it takes a few runs a
/// slot to see that.
std::uint32_t slots_in_use(const Log& log) {
  const std::uint32_t slots = std::max<std::uint32_t>(1, log.starts.back().slots);
  std::uint64_t runs = 0;
  double busy = 0;
  double elapsed = 0;
  for (const auto& run : log.runs) {
    if (run.start + 1 != log.starts.size()) continue;
    ++runs;
    busy += run.seconds;
    elapsed = std::max<double>(elapsed, run.finished_at);
  }
  if (runs < kRunsASlot * slots || elapsed <= 0) return slots;
  return static_cast<std::uint32_t>(std::clamp<double>(std::ceil(busy / elapsed), 1, slots));
}

TimeLeft play_out(const Log& log, const RunsByCandidate& runs_of, Seed seed) {
  const auto race = resume_race(log);
  Random random(seed);
  TimeLeft left{.slots = slots_in_use(log)};
  while (const auto request = race->next_request()) {
    const auto& own = runs_of[request->candidate];
    const auto& drawn = own.empty() ? log.runs[random.below(log.runs.size())] : *own[random.below(own.size())];
    race->record(*request, drawn.loss);
    ++left.runs;
    left.seconds += drawn.seconds;
  }
  left.seconds /= left.slots;
  left.ends = log.starts.back().max_runs == 0 || race->summary().status != Status::budget;
  return left;
}

}  // namespace

std::optional<TimeLeft> estimate_time_left(const Log& log) {
  if (log.runs.empty()) return {};
  if (log.standing.summary.status == Status::budget) {
    Log unbounded = log;
    unbounded.standing.summary.status = Status::interrupted;
    unbounded.starts.back().max_runs += kRunsBeyondBudget;
    return estimate_time_left(unbounded);
  }
  RunsByCandidate runs_of(log.study.candidates.size());
  for (const auto& run : log.runs) runs_of[run.run.candidate].push_back(&run);
  std::vector<TimeLeft> plays;
  for (std::uint64_t played = 0; plays.size() < kMostPlays && played < kRunsToPlay;) {
    plays.push_back(play_out(log, runs_of, plays.size()));
    played += log.runs.size() + plays.back().runs;
  }
  std::ranges::sort(plays, {}, &TimeLeft::seconds);
  return plays[plays.size() / 2];
}

}  // namespace qrace
