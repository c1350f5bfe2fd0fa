#pragma once

#include <cstdint>
#include <span>

#include "common/base/run.hpp"

namespace qrace {

/// Some losses in brief, as a box plot shows them. Failed runs are among them, as +∞.
struct Box {
  std::uint64_t runs = 0;
  std::uint64_t failed = 0;
  double least = kInfinity;
  double lower = kInfinity;  ///< The lower quartile.
  double median = kInfinity;
  double upper = kInfinity;
  double greatest = kInfinity;

  /// A plot need not reach past this, so that one wild loss does not squeeze the box into a line.
  double fence() const { return upper < kInfinity ? upper + 4 * (upper - lower) : kInfinity; }
};

Box summarise(std::span<const double> losses);

/// The loss above which a run counts as far off `reference`: half as much again.
double far_above(double reference);

}  // namespace qrace
