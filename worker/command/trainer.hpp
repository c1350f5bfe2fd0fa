#pragma once

#include <memory>

#include "worker/family.hpp"

namespace qrace {

/// The fields of a command that a run fills in, and not its candidate.
inline constexpr const char* kSeedField = "seed";
inline constexpr const char* kOutputField = "output";

/// Trains by running each candidate's `command`: once a run, or once for many runs if it is `persistent`.
std::unique_ptr<Trainer> make_command_trainer(const Workplace& workplace);

}  // namespace qrace
