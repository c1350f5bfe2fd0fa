#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <vector>

#include "common/study/study.hpp"
#include "scheduler/coordinator/crew.hpp"

// From a study to work for a crew.
namespace qrace {

/// How workers are to train, which changes nothing of what they train.
struct WorkerOptions {
  Device device = Device::automatic;
  std::uint32_t trainers = 0;     ///< On each worker; 0 lets it choose.
  std::uint32_t cohort_size = 0;  ///< Likewise.
  double worker_timeout = 60;
  std::filesystem::path output_directory;
};

/// A crew that is ready to train one study.
struct Turnout {
  std::string data_fingerprint;
  std::string backend;
  std::uint32_t workers = 0;
  std::uint32_t trainers = 0;
  std::uint32_t slots = 0;
  std::string placement;  ///< A line a worker.
};

/// Has the workers load the study's data. Throws InputError unless all see the same data and have one kind of back end.
Turnout muster(Crew& crew, const Study& study, const WorkerOptions& options);

/// Trains these runs outside any race, and returns their results in the same order. Throws the crew's trouble.
std::vector<Result> train_all(Crew& crew, const Study& study, std::span<const RunId> runs);

}  // namespace qrace
