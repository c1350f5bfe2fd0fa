#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/study/candidate.hpp"
#include "common/study/grid.hpp"

namespace qrace::study {

/// One [[candidates]] block: a grid, and the family's reading of its points. All its functions throw an InputError
/// that names the file and the line. The candidates that it gives have no name yet.
class Block {
 public:
  /// Gives "study.toml:14" for a key of the block, and the place of its head for any other.
  using Locator = std::function<std::string(const std::string& key)>;

  /// `keys` are the table's, in the file's order; the last varies fastest. If `must_certify`, a candidate that cannot
  /// be certified is an error.
  Block(Json table, const std::vector<std::string>& keys, CandidateReader read_candidate, bool must_certify,
        Locator locate);

  const Json& table() const { return table_; }
  const Grid& grid() const { return *grid_; }
  bool has_sample() const { return sample_ > 0; }
  /// How many points listing it would take, excluded ones too. Infinite if it is continuous, and has no `sample`.
  double points() const;

  /// The candidate at each point, or its `sample` of distinct ones.
  std::vector<Candidate> list(Seed seed) const;

  /// A uniform point, which may be excluded. The order of the block's keys does not enter.
  Grid::Choice draw(Seed seed) const;
  /// Nothing if the point is excluded or has too many weights.
  std::optional<Candidate> candidate_at(const Grid::Choice& choice) const;

  [[noreturn]] void fail(const SettingError& error) const;

 private:
  std::optional<Candidate> read_point(Grid::Point point) const;

  Json table_;
  CandidateReader read_candidate_;
  bool must_certify_;
  Locator locate_;
  std::size_t sample_ = 0;
  std::uint64_t most_weights_ = 0;
  std::optional<Grid> grid_;
};

}  // namespace qrace::study
