#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <tuple>

namespace qrace {

/// The loss of a failed run, and the value of a bound that is not known yet.
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// One training: the numbered instance of a candidate. Both count from 0.
struct RunId {
  std::uint32_t candidate = 0;
  std::uint32_t instance = 0;

  auto operator<=>(const RunId&) const = default;
  static auto fields(auto& self) { return std::tie(self.candidate, self.instance); }
};

}  // namespace qrace
