#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <string_view>
#include <utility>

// Logs store seeds and names made here, and the standard library's distributions differ between its versions,
// so these few functions are our own and their results must never change.
namespace qrace {

using Seed = std::uint64_t;

inline constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

/// SplitMix64's finaliser: a bijection in which every bit of the input reaches every bit of the output.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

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
  constexpr std::uint64_t below(std::uint64_t count) {
    return static_cast<std::uint64_t>((static_cast<__uint128_t>(bits()) * count) >> 64);
  }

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

 private:
  std::uint64_t state_;
};

}  // namespace qrace
