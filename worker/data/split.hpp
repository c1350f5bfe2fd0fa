#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/base/random.hpp"
#include "worker/data/survey.hpp"

namespace qrace::data {

/// Three disjoint lists of events, each in order.
struct Split {
  std::vector<std::uint32_t> pool, test, holdout;
};

/// Draws the test and hold-out sets at random, so the order of the events in the files cannot bias them. An event goes
/// where its original does, so either set may fall short of its size by less than one event's repeats.
Split split_events(const Survey& survey, std::span<const std::uint32_t> originals, Seed seed);

/// Marks the hold-out events that are independent draws from the weighted population: each original, with the chance
/// of its weight over `max_weight`. Without `weights`, all originals.
void mark_independent(std::span<const std::uint32_t> holdout, std::span<const std::uint32_t> originals,
                      std::span<const float> weights, double max_weight, Seed seed, std::span<std::uint8_t> marks);

}  // namespace qrace::data
