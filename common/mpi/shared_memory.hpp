#pragma once

#include <mpi.h>

#include <vector>

#include "common/platform/node_memory.hpp"

namespace qrace::mpi {

/// The NodeMemory of a node's workers, of which the first fills each block.
///
/// Blocks are System V segments, marked for removal at once, so the kernel frees them however the job ends. An MPI
/// window would live in /dev/shm, which containers keep tiny, and could be freed only while all its ranks live.
class SharedMemory final : public platform::NodeMemory {
 public:
  explicit SharedMemory(MPI_Comm workers) : workers_(workers) {}
  ~SharedMemory() override;

  std::span<const std::byte> share(std::size_t bytes, const Fill& fill) override;

 private:
  std::span<std::byte> attach(int segment, std::size_t bytes, int flags);

  MPI_Comm workers_;
  std::vector<void*> attached_;
};

}  // namespace qrace::mpi
