#pragma once

#include <span>
#include <string>

#include "common/workshop.hpp"

namespace qrace {

/// Runs the command that `arguments` name, reports any error, and returns the exit status.
int run_program(std::span<const std::string> arguments, const Workshop& workshop);

}  // namespace qrace
