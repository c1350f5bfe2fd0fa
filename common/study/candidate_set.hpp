#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/study/candidate.hpp"

namespace qrace::study {

/// A list of candidates that merges duplicates and gives names.
class CandidateSet {
 public:
  CandidateSet() = default;
  /// These are distinct, and keep their names.
  explicit CandidateSet(std::vector<Candidate> named);

  /// Names the candidate and puts it at the end, unless it is there already. Returns its position.
  std::size_t add(Candidate candidate);
  bool contains(const Candidate& candidate) const { return look_up(candidate).second.has_value(); }
  std::size_t size() const { return candidates_.size(); }

  /// Those from this position on.
  std::vector<Candidate> take(std::size_t first = 0) &&;

 private:
  /// The name that the candidate has or would get, and its position if it has one.
  std::pair<std::string, std::optional<std::size_t>> look_up(const Candidate& candidate) const;

  std::vector<Candidate> candidates_;
  std::unordered_map<std::string, std::size_t> named_;
};

}  // namespace qrace::study
