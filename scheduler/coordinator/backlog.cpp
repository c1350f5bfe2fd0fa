#include "scheduler/coordinator/backlog.hpp"

#include <unordered_map>

namespace qrace {
namespace {

constexpr std::uint32_t kInstancesWithProfiles = 16;

std::string_view cohort_key(const study::Study& study, RunId run) {
  const study::Candidate& candidate = study.candidates.at(run.candidate);
  return candidate.cohort_key.empty() ? candidate.parameters : candidate.cohort_key;
}

}  // namespace

protocol::Job make_job(const study::Study& study, RunId run) {
  const auto& candidate = study.candidates.at(run.candidate);
  const auto purpose = run.instance < kInstancesWithProfiles ? protocol::Purpose::profile : protocol::Purpose::race;
  return {.run = run,
          .seed = study::training_seed(study.seed, candidate, run.instance),
          .parameters = candidate.parameters,
          .scoring = {purpose}};
}

void Backlog::add(std::span<const RunId> runs) {
  std::unordered_map<std::string_view, std::size_t> positions;
  std::vector<std::vector<RunId>> groups;
  for (const RunId run : runs) {
    const auto [entry, is_new] = positions.try_emplace(cohort_key(study_, run), groups.size());
    (is_new ? groups.emplace_back() : groups[entry->second]).push_back(run);
  }
  for (const auto& group : groups) runs_.insert(runs_.end(), group.begin(), group.end());
}

std::vector<protocol::Job> Backlog::take(std::size_t most, const std::function<bool(RunId)>& stale) {
  std::vector<protocol::Job> cohort;
  for (; !runs_.empty() && cohort.size() < most; runs_.pop_front()) {
    const RunId run = runs_.front();
    if (!cohort.empty() && cohort_key(study_, run) != cohort_key(study_, cohort.front().run)) break;
    if (!stale || !stale(run)) cohort.push_back(make_job(study_, run));
  }
  return cohort;
}

}  // namespace qrace
