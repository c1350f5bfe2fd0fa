#pragma once

#include <sys/types.h>

#include <array>
#include <span>
#include <string>
#include <utility>

#include "common/io/file.hpp"
#include "worker/families/command/environment.hpp"

namespace qrace::command {

struct Pipe {
  io::Descriptor reader;
  io::Descriptor writer;
};

/// No child inherits it by accident. Throws MachineError.
Pipe make_pipe();

/// Starts a program in a session of its own, with default signals and no descriptors but its three `streams`, of which
/// -1 is /dev/null. It never copies our memory as fork does, which MPI's network drivers do not survive. The program is
/// looked up in the PATH of `environment`, from `directory`. Throws InputError if it cannot start, and MachineError if
/// nothing could now.
pid_t spawn(std::span<const std::string> words, const Environment& environment, const std::filesystem::path& directory,
            std::array<int, 3> streams);

/// Whether a child has ended. It is not reaped, so its number and its group's cannot go to another process.
bool has_ended(pid_t child);

/// Whether a child has ended with the status 0. It is not reaped either.
bool has_succeeded(pid_t child);

/// Waits for a child, and returns its status as waitpid gives it.
int reap(pid_t child);

}  // namespace qrace::command
