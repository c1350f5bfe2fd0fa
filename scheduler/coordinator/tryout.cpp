#include "scheduler/coordinator/tryout.hpp"

#include <algorithm>
#include <numeric>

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

}  // namespace

Tryout try_out(Crew& crew, Study study, const WorkerOptions& options, double longest) {
  study.run_timeout = std::min(study.run_timeout.value_or(kInfinity), longest);
  Tryout tryout{.slots = muster(crew, study, options).slots};
  const auto sampled = std::max(kLeastSample, tryout.slots);
  auto runs = sample_runs(study, sampled);
  const auto largest = std::ranges::max_element(study.candidates, {}, &Candidate::weights) - study.candidates.begin();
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
