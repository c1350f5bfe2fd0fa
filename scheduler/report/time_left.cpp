#include "scheduler/report/time_left.hpp"

#include <algorithm>
#include <vector>

namespace qrace {
namespace {

/// Small races are played out several times, for the median, while that takes fewer runs than this in all.
constexpr std::uint64_t kRunsToPlay = 40'000;
constexpr std::size_t kMostPlays = 7;

using RunsByCandidate = std::vector<std::vector<const LoggedRun*>>;

TimeLeft play_out(const Log& log, const RunsByCandidate& runs_of, Seed seed) {
  const auto race = resume_race(log);
  Random random(seed);
  TimeLeft left;
  while (const auto request = race->next_request()) {
    const auto& own = runs_of[request->candidate];
    const auto& drawn = own.empty() ? log.runs[random.below(log.runs.size())] : *own[random.below(own.size())];
    race->record(*request, drawn.loss);
    ++left.runs;
    left.seconds += drawn.seconds;
  }
  left.seconds /= std::max<std::uint32_t>(1, log.starts.back().slots);
  return left;
}

}  // namespace

std::optional<TimeLeft> estimate_time_left(const Log& log) {
  if (log.runs.empty()) return {};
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
