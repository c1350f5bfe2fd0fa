#pragma once

#include <span>
#include <vector>

#include "common/study/block.hpp"
#include "common/study/group.hpp"

// From the blocks of a study to the candidates that race for them.
namespace qrace::study {

/// What a race may draw on after it has begun. A log does not store it.
struct Space {
  std::vector<Block> blocks;
  CandidateReader read_candidate;
  /// One for each place that is reserved for proposals, and none among the drawn: a surrogate's last resort.
  std::vector<Candidate> spare;
};

/// A new group and its candidates, which have names and the group's salt.
struct Intake {
  Group group;
  std::vector<Candidate> candidates;
  std::vector<Candidate> spare;
};

/// The terms of an intake.
struct IntakeTerms {
  const RaceConfig& config;
  Seed seed = 0;
  std::size_t number = 0;            ///< Of the group, from 0.
  std::span<const Candidate> raced;  ///< Those that the race has already; they are no part of the new space.
};

/// Whether the blocks are all discrete, or have a `sample`, and have at most kMostCandidates points between them.
bool can_be_listed(std::span<const Block> blocks);

/// Throws an InputError that says why the blocks cannot be listed, and ends with `cure`.
[[noreturn]] void refuse_unlisted(std::span<const Block> blocks, std::string_view cure);

/// All their candidates, in the file's order and without duplicates.
std::vector<Candidate> list_candidates(std::span<const Block> blocks, Seed seed);

/// All of `listed`, or a uniform sample of them under `top_share`. None of them may be among the raced.
Intake take_from_list(std::vector<Candidate> listed, const IntakeTerms& terms);

/// Independent draws under `top_share`: each of a block at random, and then of one of its candidates.
Intake take_by_drawing(std::span<const Block> blocks, const IntakeTerms& terms);

/// Reserves places for the proposals that `config` asks for, as far as random points of the blocks can fill them.
void find_spares(std::span<const Block> blocks, const IntakeTerms& terms, Intake& intake);

}  // namespace qrace::study
