#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "worker/families/family.hpp"

namespace qrace::command {

using Environment = std::map<std::string, std::string>;

/// That of this process, as the user gave it.
Environment own_environment();

/// What a user's command gets: `own` without the variables that would make it a rank of our job, with the user's PATH,
/// and with this trainer's threads and one of the GPUs that are visible, or else of those in `devices`.
Environment command_environment(Environment own, const families::TrainerContext& context,
                                const std::filesystem::path& devices = "/dev");

}  // namespace qrace::command
