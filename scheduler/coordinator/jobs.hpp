#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <vector>

#include "common/study/study.hpp"
#include "scheduler/coordinator/trainer_files.hpp"
#include "scheduler/coordinator/worker_pool.hpp"

// From a study to work for a pool.
namespace qrace {

/// How workers are to train, which changes nothing of what they train.
struct WorkerOptions {
  protocol::Device device = protocol::Device::automatic;
  std::uint32_t trainers = 0;     ///< On each worker; 0 lets it choose.
  std::uint32_t cohort_size = 0;  ///< Likewise.
  double worker_timeout = 60;
  std::filesystem::path output_directory;
};

/// A pool that is ready to train one study.
struct PoolInfo {
  std::string data_fingerprint;
  std::string backend;
  std::uint32_t workers = 0;
  std::uint32_t trainers = 0;
  std::uint32_t slots = 0;
  std::uint32_t cohort_size = 1;
  std::string placement;     ///< A line a worker.
  std::string data_summary;  ///< See protocol::Ready; empty without [data].
  FoundFiles files;
};

/// Has the workers load the study's data. Throws InputError unless all see the same data and have one kind of back end.
PoolInfo start_workers(WorkerPool& pool, const study::Study& study, const WorkerOptions& options);

/// Trains these runs outside any race, and returns their results in the same order. Throws the pool's error.
std::vector<protocol::Result> train_all(WorkerPool& pool, const study::Study& study, std::span<const RunId> runs);

}  // namespace qrace
