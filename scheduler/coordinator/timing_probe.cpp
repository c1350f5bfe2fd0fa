#include "scheduler/coordinator/timing_probe.hpp"

#include <algorithm>
#include <numeric>

#include "scheduler/coordinator/backlog.hpp"

namespace qrace {
namespace {

constexpr std::uint32_t kLeastSample = 8;

std::vector<RunId> sample_runs(const study::Study& study, std::uint32_t count) {
  std::vector<std::uint32_t> order(study.candidates.size());
  std::iota(order.begin(), order.end(), 0);
  Random(split(study.seed, "tryout")).sample_to_front(std::span(order), std::min<std::size_t>(count, order.size()));
  std::vector<RunId> runs(count);
  for (std::uint32_t i = 0; i < count; ++i)
    runs[i] = {order[i % order.size()], static_cast<std::uint32_t>(i / order.size())};
  return runs;
}

/// The trainings that go on at once. They are fewer than the slots where the runs are too unlike to fill cohorts.
std::uint32_t slots_filled(const study::Study& study, std::span<const RunId> runs, const PoolInfo& pool_info) {
  Backlog backlog(study);
  backlog.add(runs);
  std::size_t cohorts = 0;
  while (!backlog.take(pool_info.cohort_size).empty()) ++cohorts;
  return std::min<std::size_t>(pool_info.slots,
                               pool_info.trainers * runs.size() / std::max<std::size_t>(cohorts, pool_info.trainers));
}

}  // namespace

TimingProbe run_timing_probe(WorkerPool& pool, study::Study study, const WorkerOptions& options, double longest) {
  study.run_timeout = std::min(study.run_timeout.value_or(kInfinity), longest);
  const PoolInfo pool_info = start_workers(pool, study, options);
  const auto sampled = std::max(kLeastSample, pool_info.slots);
  auto runs = sample_runs(study, sampled);
  TimingProbe probe{.slots = slots_filled(study, runs, pool_info)};
  const auto largest =
      std::ranges::max_element(study.candidates, {}, &study::Candidate::weight_count) - study.candidates.begin();
  if (const RunId run{static_cast<std::uint32_t>(largest), 0}; std::ranges::find(runs, run) == runs.end()) {
    runs.push_back(run);
  }

  for (const auto& [run, outcome, seconds] : train_all(pool, study, runs)) {
    if (probe.runs++ < sampled) probe.mean_seconds += seconds / static_cast<double>(sampled);
    probe.longest_seconds = std::max<double>(probe.longest_seconds, seconds);
    probe.timed_out += outcome.ending == protocol::Ending::timed_out;
    if (outcome.ending == protocol::Ending::failed && probe.failed++ == 0) probe.first_failure = outcome.note;
  }
  return probe;
}

}  // namespace qrace
