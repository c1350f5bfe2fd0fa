#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "scheduler/coordinator/crew.hpp"

namespace qrace {

/// Tells a broken trainer from candidates that fail, before any failure is scored.
///
/// Until some run has not failed, failures are held back, since a log full of them would outlive the mending of the
/// trainer. Crashes arrive first, so the verdict rests on a fixed set of probes spread over the study.
class Probation {
 public:
  /// A race that has results has passed.
  Probation(std::uint32_t candidates, bool passed);

  /// Returns those of `finished`, and of the earlier ones, that may be scored.
  std::vector<Finished> admit(std::vector<Finished> finished);

  /// A probe that nobody is training, while there is a failure to explain.
  std::optional<RunId> next_probe(const Crew& crew) const;

  /// The first failure, once every probe has failed.
  const Result* verdict() const;

 private:
  bool passed_;
  std::set<RunId> open_probes_;
  std::vector<Finished> held_;
};

}  // namespace qrace
