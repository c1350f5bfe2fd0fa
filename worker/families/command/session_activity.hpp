#pragma once

#include <sys/types.h>

#include <cstdint>

namespace qrace::command {

/// What /proc says of the processes of one command.
struct SessionActivity {
  std::uint64_t ticks = 0;   ///< The processor time that they have used.
  bool reads_input = false;  ///< The main thread of one waits to read the command's standard input.
};

/// `input` is our descriptor of the pipe that feeds the session. What /proc does not show counts as 0 or false.
SessionActivity session_activity(pid_t session, int input);

}  // namespace qrace::command
