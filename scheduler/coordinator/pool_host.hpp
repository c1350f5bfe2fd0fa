#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "scheduler/coordinator/backlog.hpp"
#include "scheduler/coordinator/triage/triage_host.hpp"
#include "scheduler/coordinator/worker_pool.hpp"
#include "scheduler/race/race.hpp"

namespace qrace {

/// The real race and workers, for the triage.
class PoolHost final : public TriageHost {
 public:
  /// The race may be replaced while this lives.
  PoolHost(const study::Study& study, const std::unique_ptr<Race>& race, WorkerPool& pool)
      : study_(study), race_(race), pool_(pool) {}

  bool needs(RunId run) const override { return race_->needs(run); }
  void release(RunId run) override { race_->release(run); }
  bool is_built_in(std::uint32_t candidate) const override {
    return Json::parse(study_.candidates.at(candidate).parameters).at("family") != "command";
  }
  std::string name_of(std::uint32_t candidate) const override { return study_.candidates.at(candidate).name; }

  bool is_working(int rank) const override { return pool_.is_working(rank); }
  std::size_t runs_on(int rank) const override { return pool_.workload(rank).count_runs(); }
  bool has_idle_trainer(int rank) const override { return pool_.has_idle_trainer(rank); }
  bool is_training(int rank, RunId run) const override { return pool_.workload(rank).contains(run); }
  bool is_training_any(int rank, std::uint32_t candidate) const override {
    return pool_.workload(rank).contains_any(candidate);
  }

  void give(int rank, RunId run, protocol::Attempt attempt) override {
    auto job = make_job(study_, run);
    job.attempt = attempt;
    pool_.give(rank, std::move(job));
  }
  void set_open(int rank, bool is_open) override { pool_.set_open(rank, is_open); }
  void retire(int rank, std::string_view what_happened) override { pool_.retire(rank, what_happened); }

 private:
  const study::Study& study_;
  const std::unique_ptr<Race>& race_;
  WorkerPool& pool_;
};

}  // namespace qrace
