#include "scheduler/coordinator/tryout.hpp"

#include <algorithm>
#include <numeric>

#include "scheduler/coordinator/backlog.hpp"

namespace qrace {
namespace {

constexpr std::uint32_t kLeastSample = 8;

std::vector<RunId> sample_runs(const Study& study, std::uint32_t count) {
  std::vector<std::uint32_t> order(study.candidates.size());
  std::iota(order.begin(), order.end(), 0);
  Random(split(study.seed, "tryout")).sample_to_front(std::span(order), std::min<std::size_t>(count, order.size()));
  std::vector<RunId> runs(count);
  for (std::uint32_t i = 0; i < count; ++i)
    runs[i] = {order[i % order.size()], static_cast<std::uint32_t>(i / order.size())};
  return runs;
}

/// The trainings that go on at once. They are fewer than the slots where the runs are too unlike to fill cohorts.
std::uint32_t slots_filled(const Study& study, std::span<const RunId> runs, const Turnout& turnout) {
  Backlog backlog(study);
  backlog.add(runs);
  std::size_t cohorts = 0;
  while (!backlog.take(turnout.slots / turnout.trainers).empty()) ++cohorts;
  return turnout.trainers * runs.size() / std::max<std::size_t>(cohorts, turnout.trainers);
}

}  // namespace

Tryout try_out(Crew& crew, Study study, const WorkerOptions& options, double longest) {
  study.run_timeout = std::min(study.run_timeout.value_or(kInfinity), longest);
  const Turnout turnout = muster(crew, study, options);
  const auto sampled = std::max(kLeastSample, turnout.slots);
  auto runs = sample_runs(study, sampled);
  Tryout tryout{.slots = slots_filled(study, runs, turnout)};
  const auto largest =
      std::ranges::max_element(study.candidates, {}, &Candidate::weight_count) - study.candidates.begin();
  if (const RunId run{static_cast<std::uint32_t>(largest), 0}; std::ranges::find(runs, run) == runs.end()) {
    runs.push_back(run);
  }

  for (const auto& [run, outcome, seconds] : train_all(crew, study, runs)) {
    if (tryout.runs++ < sampled) tryout.mean_seconds += seconds / static_cast<double>(sampled);
    tryout.longest_seconds = std::max<double>(tryout.longest_seconds, seconds);
    tryout.timed_out += outcome.ending == Ending::timed_out;
    if (outcome.ending == Ending::failed && tryout.failed++ == 0) tryout.first_failure = outcome.note;
  }
  return tryout;
}

}  // namespace qrace
