#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/base/random.hpp"
#include "common/base/settings.hpp"

namespace qrace {

/// Guesses which untried points are best, from the `losses` of the `tried` ones, and returns the positions in
/// `untried`, the most promising first. A point is a JSON object of numbers and texts, in which any key may be missing.
/// It steers the proposals, and enters no proof.
std::vector<std::uint32_t> rank_by_promise(std::span<const Json* const> tried,
                                           std::span<const std::span<const double>> losses,
                                           std::span<const Json* const> untried, Seed seed);

}  // namespace qrace
