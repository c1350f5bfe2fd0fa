#pragma once

#include <cstdint>
#include <string>

#include "scheduler/coordinator/jobs.hpp"

namespace qrace {

/// How long a study's trainings take, from a few real ones.
struct TimingProbe {
  std::uint32_t runs = 0;
  std::uint32_t slots = 0;
  double mean_seconds = 0;  ///< Over the candidates drawn at random.
  double longest_seconds = 0;
  std::uint32_t timed_out = 0;
  std::uint32_t failed = 0;
  std::string first_failure;
};

/// Trains a seeded sample of the candidates, large enough to fill the pool, and the one with the most weights.
/// A run is stopped at the study's run_timeout, or after `longest` seconds.
TimingProbe run_timing_probe(WorkerPool& pool, study::Study study, const WorkerOptions& options, double longest);

}  // namespace qrace
