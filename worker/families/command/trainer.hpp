#pragma once

#include <memory>

#include "worker/families/family.hpp"

namespace qrace::command {

/// The fields of a command that a run fills in, and not its candidate.
inline constexpr const char* kSeedField = "seed";
inline constexpr const char* kOutputField = "output";

/// Trains by running each candidate's `command`: once a run, or once for many runs if it is `persistent`.
std::unique_ptr<protocol::Trainer> make_command_trainer(const families::TrainerContext& context);

}  // namespace qrace::command
