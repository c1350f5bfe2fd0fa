#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/study/race_config.hpp"

// A certificate put to the test of trainings that had no part in it.
namespace qrace {

/// `count` runs of a candidate whose seeds no race can have used.
std::vector<RunId> fresh_runs(std::uint32_t candidate, std::uint32_t count);

struct Retraining {
  std::uint64_t runs = 0;
  std::uint64_t within = 0;  ///< Those with a loss of at most θ.
  /// Their share or, under the mean, the mean of the capped losses.
  double estimate = 0;
  /// An interval for its true value at the guarantee's confidence, whatever the losses' distribution.
  double low = 0;
  double high = 0;
  /// False if the whole interval contradicts the certificate.
  bool consistent = true;
};

/// There must be a loss.
Retraining judge_retraining(const study::Guarantee& guarantee, double bound, std::span<const double> losses);

}  // namespace qrace
