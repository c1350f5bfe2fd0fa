#pragma once

#include <cstdint>
#include <span>

#include "common/base/random.hpp"

// Fingerprints are made of these hashes, so they must never change. −0 counts as 0.
namespace qrace::data {

Seed hash_values(Seed seed, std::span<const float> values);
Seed hash_values(Seed seed, std::span<const std::uint32_t> values);

}  // namespace qrace::data
