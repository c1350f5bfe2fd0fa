#pragma once

#include <memory>

#include "common/platform/module.hpp"
#include "common/platform/node.hpp"
#include "common/platform/watchdog.hpp"
#include "common/protocol/channel.hpp"

namespace qrace::mpi {

/// This process's part in an MPI job.
class World {
 public:
  virtual ~World() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual protocol::Channel& channel() = 0;
  /// A worker's; rank 0 has none.
  virtual platform::Node node() = 0;

  /// Lets the last messages leave and finalises MPI. If that hangs, as it may after a rank has died, the process
  /// exits with `status`.
  virtual void leave(ExitStatus status) = 0;

  /// Ends every rank with `status`, for when some can no longer be reached and the launcher would wait for them.
  virtual void abort(ExitStatus status) = 0;
};

/// Loads and initialises MPI. A process may do so once, on its main thread. If that takes more than `seconds` the
/// process exits: under ULFM, the survivors of a rank that dies while MPI starts would wait for ever.
inline std::unique_ptr<World> join_world(double seconds) {
  const platform::Watchdog watchdog(seconds, "a rank may have died, since starting MPI");
  return std::unique_ptr<World>(
      reinterpret_cast<World* (*)()>(platform::load_module("libqrace_mpi.so", "qrace_join_world"))());
}

}  // namespace qrace::mpi
