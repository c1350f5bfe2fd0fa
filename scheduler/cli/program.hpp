#pragma once

#include <span>
#include <string>

#include "common/protocol/worker_api.hpp"

namespace qrace {

/// Runs the command that `arguments` name, reports any error, and returns the exit status.
int run_program(std::span<const std::string> arguments, const protocol::WorkerApi& api);

}  // namespace qrace
