#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "common/study/candidate.hpp"
#include "common/trainer.hpp"
#include "worker/data/dataset.hpp"
#include "worker/model/sum.hpp"
#include "worker/network/backend.hpp"

namespace qrace {

/// What one trainer has to work with. It outlives the trainer.
struct Workplace {
  const Dataset* data = nullptr;  ///< Null if the study has no [data].
  EngineMaker make_engine;        ///< Empty if no family of the study trains on an engine.
  int worker_on_node = 0;         ///< A command gets this GPU, modulo the visible ones.
  int cores = 1;                  ///< This trainer's share of the node.
  std::filesystem::path study_directory;
  std::filesystem::path output_directory;  ///< For files that runs leave behind; made when first needed.
};

/// A kind of model. To add one, define its Family and list it in families.cpp.
struct Family {
  std::string_view name;
  /// Reads the family's keys of one candidate. `data` is null if the study has no [data]. Throws SettingError.
  CandidateTraits (*read)(Settings& settings, const DataLayout* data);
  std::unique_ptr<Trainer> (*make_trainer)(const Workplace& workplace);
  /// Trains one instance exactly as its trainer does, and keeps the model. Null if the family makes none of ours.
  TrainedSum (*train_model)(Engine& engine, Settings& parameters, Seed seed) = nullptr;
};

}  // namespace qrace
