#include "common/mpi/shared_memory.hpp"

#include <sys/shm.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "common/base/bytes.hpp"
#include "common/base/clock.hpp"
#include "common/base/error_info.hpp"
#include "common/base/text.hpp"

namespace qrace::mpi {
namespace {

/// What the first worker tells the others.
struct Offer {
  int segment = -1;
  ErrorInfo error{exit_success};

  static auto fields(auto& self) { return std::tie(self.segment, self.error); }
};

/// A broadcast from the first worker that sleeps, since reading the data may take minutes.
void broadcast(void* bytes, int size, MPI_Comm workers) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(bytes, size, MPI_BYTE, 0, workers, &request);
  Backoff backoff;
  int done = 0;
  while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done) backoff.sleep();
}

void broadcast(Offer& offer, MPI_Comm workers) {
  std::string bytes;
  encode(bytes, offer);
  int size = static_cast<int>(bytes.size());
  broadcast(&size, sizeof size, workers);
  bytes.resize(size);
  broadcast(bytes.data(), size, workers);
  std::string_view view = bytes;
  decode(view, offer);
}

}  // namespace

SharedMemory::~SharedMemory() {
  for (void* block : attached_) shmdt(block);
}

std::span<std::byte> SharedMemory::attach(int segment, std::size_t bytes, int flags) {
  void* block = segment < 0 ? nullptr : shmat(segment, nullptr, flags);
  if (segment < 0 || reinterpret_cast<std::intptr_t>(block) == -1) {
    throw MachineError(
        "cannot share {} of data between a node's workers: {}; ask for more memory, or one worker a node",
        in_bytes(bytes), std::strerror(errno));
  }
  attached_.push_back(block);
  return {static_cast<std::byte*>(block), bytes};
}

std::span<const std::byte> SharedMemory::share(std::size_t bytes, const Fill& fill) {
  int index = 0;
  MPI_Comm_rank(workers_, &index);
  Offer offer;
  std::span<std::byte> block;
  if (index == 0) {
    try {
      offer.segment = shmget(IPC_PRIVATE, std::max<std::size_t>(bytes, 1), 0600);
      block = attach(offer.segment, bytes, 0);
      // Linux lets others attach to a removed segment for as long as someone is attached.
      shmctl(offer.segment, IPC_RMID, nullptr);
      fill(block);
    } catch (...) {
      shmctl(offer.segment, IPC_RMID, nullptr);
      offer.error = current_error();
    }
  }
  broadcast(offer, workers_);
  if (offer.error.status != exit_success) throw_error(offer.error);
  return index == 0 ? block : attach(offer.segment, bytes, SHM_RDONLY);
}

}  // namespace qrace::mpi
