#pragma once

#include <string>

#include "worker/families/command/spawn.hpp"

namespace qrace::command {

/// A small process that kills our commands and their descendants when we are gone, even by `kill -9`.
///
/// It waits for the end of a pipe that only we can write to. Then it kills the process group that it last heard of, and
/// every process that has its mark in the environment, which catches those that left the group, as torchrun's do.
class ProcessReaper {
 public:
  /// The variable that holds the mark.
  static constexpr const char* kVariable = "QRACE_KEEPER";

  /// Throws MachineError.
  ProcessReaper();
  ProcessReaper(const ProcessReaper&) = delete;
  ProcessReaper& operator=(const ProcessReaper&) = delete;
  /// Has it kill all that it keeps, and waits for that.
  ~ProcessReaper();

  const std::string& mark() const { return mark_; }
  bool is_alive() const { return !has_ended(process_); }

  /// 0 for none. A group must be given up before its leader is reaped.
  void keep(pid_t group);

 private:
  std::string mark_;
  Pipe pipe_;  ///< With its reading end open here too, a write can never raise SIGPIPE.
  pid_t process_ = 0;
};

}  // namespace qrace::command
