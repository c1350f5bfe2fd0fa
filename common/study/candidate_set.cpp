#include "common/study/candidate_set.hpp"

namespace qrace::study {

CandidateSet::CandidateSet(std::vector<Candidate> named) : candidates_(std::move(named)) {
  for (std::size_t i = 0; i < candidates_.size(); ++i) named_.emplace(candidates_[i].name, i);
}

std::pair<std::string, std::optional<std::size_t>> CandidateSet::look_up(const Candidate& candidate) const {
  // A candidate whose name belongs to another takes the next of its own names.
  for (Seed attempt = 0;; ++attempt) {
    auto name = candidate_name(candidate.parameters, attempt);
    const auto entry = named_.find(name);
    if (entry == named_.end()) return {std::move(name), std::nullopt};
    if (candidates_[entry->second].parameters == candidate.parameters) return {std::move(name), entry->second};
  }
}

std::size_t CandidateSet::add(Candidate candidate) {
  auto [name, position] = look_up(candidate);
  if (position) return *position;
  named_.emplace(name, size());
  candidate.name = std::move(name);
  candidates_.push_back(std::move(candidate));
  return size() - 1;
}

std::vector<Candidate> CandidateSet::take(std::size_t first) && {
  candidates_.erase(candidates_.begin(), candidates_.begin() + static_cast<std::ptrdiff_t>(first));
  return std::move(candidates_);
}

}  // namespace qrace::study
