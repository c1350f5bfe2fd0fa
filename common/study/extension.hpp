#pragma once

#include <vector>

#include "common/study/space.hpp"
#include "common/study/study.hpp"

// What a study file asks for that a race which has begun does not have yet.
namespace qrace::study {

/// Listed spaces are compared by their candidates, and others by their blocks.
struct SpaceChange {
  std::vector<Candidate> lost;
  std::vector<Candidate> gained;
  std::size_t blocks_lost = 0;
  std::vector<Block> blocks_gained;

  bool shrinks() const { return !lost.empty() || blocks_lost > 0; }
  bool grows() const { return !gained.empty() || !blocks_gained.empty(); }
};

/// `raced` is a log's study, and `given` was read from a file that has the same `top_share`.
SpaceChange compare_spaces(const Study& raced, const Study& given);

/// The next group of `raced`, for what has been gained. Throws InputError where no certificate could cover it.
Intake take_extension(const Study& raced, const Study& given, SpaceChange change);

/// Fills in what logs do not store of candidates, from the family's reading of their parameters.
void restore_traits(std::vector<Candidate>& logged, const Study& given);

}  // namespace qrace::study
