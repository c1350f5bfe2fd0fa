#pragma once

#include "common/base/run.hpp"

namespace qrace {

/// What a race knows of one run's loss. A run that failed, and gave `value` when it was repeated, is the interval
/// [value, +∞]: floors read one end and ceilings the other, so both hold whoever caused the failure.
struct RunLoss {
  double value = kInfinity;
  bool interval = false;

  RunLoss(double loss = kInfinity, bool failed_before = false) : value(loss), interval(failed_before) {}

  double for_floor() const { return value; }
  double for_ceiling() const { return interval ? kInfinity : value; }
};

}  // namespace qrace
