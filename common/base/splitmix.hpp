#pragma once

// The arithmetic of random.hpp. GPU kernels include this file, so it includes nothing.
namespace qrace {

using Bits = unsigned long;
static_assert(sizeof(Bits) == 8);

inline constexpr Bits kGoldenRatio = 0x9e3779b97f4a7c15;

/// SplitMix64's finaliser: a bijection in which every bit of the input reaches every bit of the output.
constexpr Bits scramble(Bits bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Maps uniform bits to 0 … count − 1, to within count / 2⁶⁴.
constexpr Bits scale_below(Bits bits, Bits count) {
  return static_cast<Bits>((static_cast<__uint128_t>(bits) * count) >> 64);
}

}  // namespace qrace
