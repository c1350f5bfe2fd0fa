#pragma once

#include <memory>

#include "common/channel.hpp"
#include "common/node.hpp"

namespace qrace {

/// This process's part in an MPI job. Making one initialises MPI, so a process makes one at most, on its main thread.
class World {
 public:
  World();
  ~World();

  int rank() const { return rank_; }
  int size() const { return size_; }
  Channel& channel();
  /// A worker's; rank 0 has none.
  Node node();

  /// Lets the last messages leave and finalises MPI. If that hangs, as it may after a rank has died, the process
  /// exits with `status`.
  void leave(ExitStatus status);

  /// Ends every rank with `status`, for when some can no longer be reached and the launcher would wait for them.
  [[noreturn]] void abort(ExitStatus status);

 private:
  struct Parts;
  int rank_ = 0;
  int size_ = 1;
  std::unique_ptr<Parts> parts_;
};

}  // namespace qrace
