#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "common/study/candidate.hpp"
#include "common/study/grid.hpp"

namespace qrace::study {

/// Gathers the candidates of a study's [[candidates]] blocks: it walks or samples each grid, has the family read each
/// point, merges duplicates and gives names.
class CandidateSetBuilder {
 public:
  /// If `must_certify`, a candidate that cannot be certified is an error.
  CandidateSetBuilder(CandidateReader read_candidate, Seed seed, bool must_certify);

  /// `keys` are the block's, in the file's order; the last varies fastest. Throws SettingError.
  void add_block(const Json& block, const std::vector<std::string>& keys);

  std::vector<Candidate> take() { return std::move(candidates_); }

 private:
  /// The position of the point's candidate; nothing if the point is excluded or has too many weights.
  std::optional<std::size_t> add_point(const Grid& grid, const Grid::Choice& choice, std::uint64_t most_weights);
  std::size_t add(Candidate candidate);

  CandidateReader read_candidate_;
  Seed seed_;
  bool must_certify_;
  double points_ = 0;  ///< Asked for so far.
  std::vector<Candidate> candidates_;
  std::unordered_map<std::string, std::size_t> named_;
};

}  // namespace qrace::study
