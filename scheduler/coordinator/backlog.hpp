#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "common/protocol/trainer.hpp"
#include "common/study/study.hpp"

namespace qrace {

protocol::Job make_job(const study::Study& study, RunId run);

/// Runs that wait for a trainer, sorted into cohorts.
class Backlog {
 public:
  explicit Backlog(const study::Study& study) : study_(study) {}

  /// Adds runs that are given in order of urgency. Each moves up to the first that it can share a cohort with.
  void add(std::span<const RunId> runs);

  /// The next cohort, of at most `most` jobs; empty if no run is left. On the way it removes the runs that are `stale`.
  std::vector<protocol::Job> take(std::size_t most, const std::function<bool(RunId)>& stale = {});

  void remove_if(const std::function<bool(RunId)>& chosen) { std::erase_if(runs_, chosen); }

 private:
  const study::Study& study_;
  std::deque<RunId> runs_;
};

}  // namespace qrace
