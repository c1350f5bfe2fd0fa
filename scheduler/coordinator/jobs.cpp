#include "scheduler/coordinator/jobs.hpp"

#include <set>

#include "scheduler/coordinator/backlog.hpp"

namespace qrace {
namespace {

std::vector<std::string> families_of(const Study& study) {
  std::set<std::string> families;
  for (const auto& candidate : study.candidates) families.insert(Json::parse(candidate.parameters).at("family"));
  return {families.begin(), families.end()};
}

}  // namespace

Turnout muster(Crew& crew, const Study& study, const WorkerOptions& options) {
  const Setup setup{.data = study.settings.at("data").dump(),
                    .seed = study.seed,
                    .families = families_of(study),
                    .study_directory = absolute(study.file).parent_path(),
                    .output_directory = absolute(options.output_directory),
                    .device = options.device,
                    .trainers = options.trainers,
                    .cohort_size = options.cohort_size,
                    .run_timeout = study.run_timeout.value_or(kInfinity),
                    .worker_timeout = options.worker_timeout};
  std::vector<std::string> names(study.candidates.size());
  std::ranges::transform(study.candidates, names.begin(), &Candidate::name);
  const auto workers = crew.set_up(setup, std::move(names));
  const auto& [first_rank, first] = *workers.begin();
  Turnout turnout{first.data_fingerprint, first.backend, static_cast<std::uint32_t>(workers.size())};
  for (const auto& [rank, worker] : workers) {
    if (worker.data_fingerprint != first.data_fingerprint) {
      throw InputError("{}: ranks {} and {} read different data; give every node the same files", study.file.string(),
                       first_rank, rank);
    }
    if (worker.backend != first.backend) {
      throw InputError("rank {} would train on {} and rank {} on {}; a race uses one kind, so choose it with --device",
                       first_rank, first.backend, rank, worker.backend);
    }
    turnout.trainers += worker.trainers;
    turnout.slots += worker.trainers * worker.cohort_size;
    turnout.placement += fmt::format("rank {}: {}\n", rank, worker.placement);
  }
  return turnout;
}

std::vector<Result> train_all(Crew& crew, const Study& study, std::span<const RunId> runs) {
  const std::set distinct(runs.begin(), runs.end());
  Backlog waiting(study);
  waiting.add(std::vector(distinct.begin(), distinct.end()));
  const CohortSource next = [&](std::size_t most) { return waiting.take(most); };

  std::map<RunId, Result> done;
  for (Backoff backoff; done.size() < distinct.size(); backoff.sleep()) {
    crew.assign(next, next);
    auto harvest = crew.collect();
    if (crew.trouble()) throw_trouble(*crew.trouble());
    if (!harvest.empty()) backoff.reset();
    for (auto& [rank, result] : harvest.finished) done.try_emplace(RunId(result.run), std::move(result));
    waiting.add(harvest.lost);
  }
  std::vector<Result> results;
  results.reserve(runs.size());
  for (const auto run : runs) results.push_back(done.at(run));
  return results;
}

}  // namespace qrace
