#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/protocol/device.hpp"
#include "common/protocol/trainer.hpp"
#include "common/study/study.hpp"

// What `export` and `predict` ask of the worker layer.
namespace qrace::protocol {

struct RetrainRequest {
  const study::Study& study;
  std::filesystem::path study_directory;
  std::string data_fingerprint;  ///< Data with another are refused.
  Job job;
  Device device = Device::cpu;
  std::filesystem::path out;  ///< The model's file or, if the family makes none, a folder for what the run leaves.
};

struct Retrained {
  Outcome outcome;
  std::string backend;
  std::optional<double> holdout_loss;
  std::uint64_t weight_count = 0;
  /// Writes the model whole, with a record of where it came from. Empty if the family makes no model.
  std::function<void(const Json& origin)> write;
};

struct PredictRequest {
  std::filesystem::path model;
  std::vector<std::string> data;  ///< Files and globs.
  std::filesystem::path out;
  /// The columns to read, where they are not named as they were in training.
  std::vector<std::string> inputs;
  std::vector<std::string> scalars;
  Device device = Device::cpu;
  std::optional<double> max_empty_events;  ///< In place of the study's.
};

struct Predicted {
  std::vector<std::string> files;
  std::vector<std::uint64_t> events;  ///< Of each file.
  std::vector<std::string> columns;   ///< The targets; for a classifier, the label and each class's probability.
};

}  // namespace qrace::protocol
