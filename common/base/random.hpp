#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <string_view>
#include <utility>

#include "common/base/splitmix.hpp"

// Logs store seeds and names made here, and the standard library's distributions differ between its versions,
// so these few functions are our own and their results must never change.
namespace qrace {

using Seed = std::uint64_t;

/// The seed of the numbered part of a job. Different parts get unrelated seeds.
constexpr Seed split(Seed seed, std::uint64_t part) {
  return scramble(scramble(seed + kGoldenRatio) + (part + 1) * kGoldenRatio);
}

/// The seed of the named part of a job.
constexpr Seed split(Seed seed, std::string_view part) {
  for (const char byte : part) seed = split(seed, static_cast<unsigned char>(byte));
  return split(seed, part.size());
}

/// A stream of random numbers (SplitMix64).
class Random {
 public:
  explicit constexpr Random(Seed seed) : state_(scramble(seed)) {}

  constexpr std::uint64_t bits() { return scramble(state_ += kGoldenRatio); }

  /// Uniform on 0 … count − 1, to within count / 2⁶⁴.
  constexpr std::uint64_t below(std::uint64_t count) { return scale_below(bits(), count); }

  /// Uniform on [0, 1).
  constexpr double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// Moves a uniform sample of `count` items, in random order, to the front.
  template <class T>
  constexpr void sample_to_front(std::span<T> items, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) std::swap(items[i], items[i + below(items.size() - i)]);
  }

  /// The next bits are `scramble(state() + kGoldenRatio)`, and so on.
  constexpr std::uint64_t state() const { return state_; }

 private:
  std::uint64_t state_;
};

}  // namespace qrace
