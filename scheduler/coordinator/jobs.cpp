#include "scheduler/coordinator/jobs.hpp"

#include <deque>
#include <set>

namespace qrace {
namespace {

std::vector<std::string> families_of(const Study& study) {
  std::set<std::string> families;
  for (const auto& candidate : study.candidates) families.insert(Json::parse(candidate.parameters).at("family"));
  return {families.begin(), families.end()};
}

}  // namespace

Turnout muster(Crew& crew, const Study& study, const WorkerOptions& options) {
  const auto workers = crew.set_up({.data = study.settings.at("data").dump(),
                                    .seed = study.seed,
                                    .families = families_of(study),
                                    .study_directory = absolute(study.file).parent_path(),
                                    .output_directory = absolute(options.output_directory),
                                    .device = options.device,
                                    .trainers = options.trainers,
                                    .run_timeout = study.run_timeout.value_or(kInfinity),
                                    .worker_timeout = options.worker_timeout});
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
    turnout.slots += worker.slots;
    turnout.placement += fmt::format("rank {}: {}\n", rank, worker.placement);
  }
  return turnout;
}

Job make_job(const Study& study, RunId run) {
  const auto& candidate = study.candidates.at(run.candidate);
  return {run, training_seed(study.seed, candidate, run.instance), candidate.parameters};
}

std::vector<Result> train_all(Crew& crew, const Study& study, std::span<const RunId> runs) {
  const std::set distinct(runs.begin(), runs.end());
  std::deque waiting(distinct.begin(), distinct.end());
  const JobSource next = [&]() -> std::optional<Job> {
    if (waiting.empty()) return {};
    const auto run = waiting.front();
    waiting.pop_front();
    return make_job(study, run);
  };

  std::map<RunId, Result> done;
  for (Backoff backoff; done.size() < distinct.size(); backoff.sleep()) {
    crew.assign(next, next);
    auto harvest = crew.collect();
    if (crew.trouble()) throw_trouble(*crew.trouble());
    if (!harvest.empty()) backoff.reset();
    for (auto& [rank, result] : harvest.finished) done.try_emplace(RunId(result.run), std::move(result));
    waiting.insert(waiting.end(), harvest.lost.begin(), harvest.lost.end());
  }
  std::vector<Result> results;
  results.reserve(runs.size());
  for (const auto run : runs) results.push_back(done.at(run));
  return results;
}

}  // namespace qrace
