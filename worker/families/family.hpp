#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "common/protocol/trainer.hpp"
#include "common/study/candidate.hpp"
#include "worker/data/dataset.hpp"
#include "worker/families/recipe_cache.hpp"
#include "worker/families/shared_clock.hpp"
#include "worker/models/sum.hpp"

namespace qrace::families {

/// What one trainer has to work with. It outlives the trainer.
struct TrainerContext {
  const data::Dataset* data = nullptr;        ///< Null if the study has no [data].
  std::vector<engines::EngineMaker> engines;  ///< For an EngineChain; empty if no family trains on an engine.
  int worker_on_node = 0;                     ///< A command gets this GPU, modulo the visible ones.
  int cores = 1;                              ///< This trainer's share of the node.
  std::filesystem::path study_directory;
  std::filesystem::path output_directory;     ///< For files that runs leave behind; made when first needed.
  bool maximize = false;                      ///< Trainers give a score, of which more is better.
  std::shared_ptr<SharedClock> device_clock;  ///< Null where each trainer has a core of its own.
  std::shared_ptr<RecipeCache> recipes = std::make_shared<RecipeCache>();
};

/// A kind of model. To add one, define its Family and list it in registry.cpp.
struct Family {
  std::string_view name;
  /// Reads the family's keys of one candidate. `data` is null if the study has no [data]. Throws SettingError.
  study::CandidateTraits (*read)(Settings& settings, const data::DataLayout* data);
  std::unique_ptr<protocol::Trainer> (*make_trainer)(const TrainerContext& context);
  /// Trains one instance exactly as its trainer does, and keeps the model. Null if the family makes none of ours.
  models::TrainedSum (*train_model)(engines::EngineChain& engines, Settings& parameters, Seed seed) = nullptr;
};

}  // namespace qrace::families
