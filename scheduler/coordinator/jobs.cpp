#include "scheduler/coordinator/jobs.hpp"

#include <set>

#include "common/study/named_files.hpp"
#include "scheduler/coordinator/backlog.hpp"

namespace qrace {
namespace {

std::vector<std::string> families_of(const study::Study& study) {
  std::set<std::string> families;
  for (const auto& candidate : study.candidates) families.insert(Json::parse(candidate.parameters).at("family"));
  return {families.begin(), families.end()};
}

}  // namespace

PoolInfo start_workers(WorkerPool& pool, const study::Study& study, const WorkerOptions& options) {
  const protocol::Setup setup{.data = study.settings.at("data").dump(),
                              .seed = study.seed,
                              .families = families_of(study),
                              .study_directory = absolute(study.file).parent_path(),
                              .output_directory = absolute(options.output_directory),
                              .device = options.device,
                              .trainers = options.trainers,
                              .cohort_size = options.cohort_size,
                              .run_timeout = study.run_timeout.value_or(kInfinity),
                              .worker_timeout = options.worker_timeout,
                              .maximize = study::maximizes(study.config.guarantee),
                              .files = study::named_files(study.candidates)};
  std::vector<std::string> names(study.candidates.size());
  std::ranges::transform(study.candidates, names.begin(), &study::Candidate::name);
  const auto workers = pool.set_up(setup, std::move(names));
  const auto& [first_rank, first] = *workers.begin();
  PoolInfo pool_info{first.data_fingerprint, first.backend, static_cast<std::uint32_t>(workers.size())};
  for (const auto& [rank, worker] : workers) {
    if (worker.data_fingerprint != first.data_fingerprint) {
      throw InputError("{}: ranks {} and {} read different data; give every node the same files", study.file.string(),
                       first_rank, rank);
    }
    if (worker.backend != first.backend) {
      throw InputError("rank {} would train on {} and rank {} on {}; a race uses one kind, so choose it with --device",
                       first_rank, first.backend, rank, worker.backend);
    }
    if (pool_info.data_summary.empty()) pool_info.data_summary = worker.data_summary;
    for (std::size_t i = 0; i < setup.files.size(); ++i) {
      auto& found = pool_info.files[setup.files[i]];
      if (!worker.fingerprints.at(i).empty()) found.try_emplace(worker.fingerprints[i], rank);
    }
    pool_info.trainers += worker.trainers;
    pool_info.slots += worker.slots;
    pool_info.cohort_size = std::max(pool_info.cohort_size, worker.cohort_size);
    pool_info.placement += fmt::format("rank {}: {}\n", rank, worker.placement);
  }
  return pool_info;
}

std::vector<protocol::Result> train_all(WorkerPool& pool, const study::Study& study, std::span<const RunId> runs) {
  const std::set distinct(runs.begin(), runs.end());
  Backlog waiting(study);
  waiting.add(std::vector(distinct.begin(), distinct.end()));
  const CohortSource next = [&](std::size_t most) {
    auto cohort = waiting.take(most);
    // A race may have trained these runs, and what they left on disk must stay.
    for (auto& job : cohort) job.attempt = protocol::Attempt::control;
    return cohort;
  };

  std::map<RunId, protocol::Result> done;
  for (Backoff backoff; done.size() < distinct.size(); backoff.sleep()) {
    pool.assign(next, next);
    auto results = pool.collect();
    if (pool.error()) throw_error(*pool.error());
    if (!results.empty()) backoff.reset();
    for (auto& [rank, result] : results.finished) {
      auto& outcome = result.outcome;
      if (outcome.failed_before) outcome = {.ending = protocol::Ending::failed, .note = outcome.note};
      done.try_emplace(RunId(result.run), std::move(result));
    }
    waiting.add(results.lost);
  }
  std::vector<protocol::Result> results;
  results.reserve(runs.size());
  for (const auto run : runs) results.push_back(done.at(run));
  return results;
}

}  // namespace qrace
