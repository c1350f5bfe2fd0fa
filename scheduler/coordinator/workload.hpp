#pragma once

#include <map>
#include <span>
#include <vector>

#include "common/protocol/trainer.hpp"

namespace qrace {

/// The runs that a worker has been given and has not answered for. A cohort takes a trainer until its last run ends.
class Workload {
 public:
  void add(std::span<const protocol::Job> cohort) {
    ++last_cohort_;
    for (const protocol::Job& job : cohort) {
      if (cohort_of_.try_emplace(job.run, last_cohort_).second) ++sizes_[last_cohort_];
    }
  }

  /// False if it has no such run.
  bool remove(RunId run) {
    const auto entry = cohort_of_.extract(run);
    if (entry && --sizes_[entry.mapped()] == 0) sizes_.erase(entry.mapped());
    return !entry.empty();
  }

  bool contains(RunId run) const { return cohort_of_.contains(run); }
  bool contains_any(std::uint32_t candidate) const {
    const auto first = cohort_of_.lower_bound({candidate, 0});
    return first != cohort_of_.end() && first->first.candidate == candidate;
  }
  std::size_t count_runs() const { return cohort_of_.size(); }
  std::size_t count_cohorts() const { return sizes_.size(); }

  std::vector<RunId> runs() const {
    std::vector<RunId> all;
    all.reserve(cohort_of_.size());
    for (const auto& [run, cohort] : cohort_of_) all.push_back(run);
    return all;
  }

 private:
  std::map<RunId, std::uint64_t> cohort_of_;
  std::map<std::uint64_t, std::size_t> sizes_;
  std::uint64_t last_cohort_ = 0;
};

}  // namespace qrace
