#pragma once

#include <span>
#include <vector>

#include "common/study/block.hpp"

namespace qrace::study {

/// A point of a block that is not excluded, and that no family has read yet.
struct Prospect {
  const Block* block = nullptr;
  Grid::Choice choice;
  Json axes;  ///< As in Candidate.
};

/// Up to `count` distinct points for a surrogate to choose from. Half are uniform, and half lie near those with the
/// axes `best`, which are in order.
std::vector<Prospect> draw_prospects(std::span<const Block> blocks, std::span<const Json* const> best,
                                     std::size_t count, Seed seed);

}  // namespace qrace::study
