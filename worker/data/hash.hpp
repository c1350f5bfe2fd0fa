#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "common/base/random.hpp"

namespace qrace::data {

/// A hash of 32-bit values. Fingerprints are made of it, so it must never change. The terms of the sum do not wait for
/// each other, so it runs at the speed of memory.
template <class T>
Seed hash_values(Seed seed, std::span<T> values) {
  std::uint64_t sum = 0;
  // Adding 0 turns −0 into 0.
  const auto bits = [&](std::size_t i) -> std::uint64_t { return std::bit_cast<std::uint32_t>(values[i] + T{0}); };
  for (std::size_t i = 0; i + 1 < values.size(); i += 2)
    sum += scramble((bits(i) << 32 | bits(i + 1)) + i * kGoldenRatio);
  if (values.size() % 2) seed = split(seed, bits(values.size() - 1));
  return split(split(seed, values.size()), sum);
}

}  // namespace qrace::data
