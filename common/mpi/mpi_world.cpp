// The World, and the entry to the module that holds all use of MPI.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "common/base/clock.hpp"
#include "common/mpi/mpi_channel.hpp"
#include "common/mpi/shared_memory.hpp"
#include "common/mpi/world.hpp"

namespace qrace::mpi {
namespace {

constexpr double kSecondsToFlush = 2;
constexpr Seconds kTimeToForward{0.5};
constexpr unsigned kSecondsToLeave = 10;

void exit_soon(ExitStatus status) {
  static volatile std::sig_atomic_t final_status;
  final_status = status;
  std::fflush(nullptr);
  std::signal(SIGALRM, [](int) { _exit(final_status); });
  alarm(kSecondsToLeave);
}

platform::Placement placement_among(MPI_Comm workers) {
  int index = 0;
  int count = 0;
  MPI_Comm_rank(workers, &index);
  MPI_Comm_size(workers, &count);
  const auto own = platform::own_affinity();
  std::vector<cpu_set_t> affinities(count);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, affinities.data(), sizeof own, MPI_BYTE, workers);
  return platform::find_placement(affinities, index);
}

class MpiWorld final : public World {
 public:
  MpiWorld() {
    // Open MPI's closing barrier often hangs once a rank has died, and the Exit message does its job.
    setenv("OMPI_MCA_async_mpi_finalize", "1", 0);
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);

    MPI_Comm node_workers = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, rank_ == protocol::kCoordinatorRank ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED,
                        rank_, MPI_INFO_NULL, &node_workers);
    if (node_workers != MPI_COMM_NULL) {
      placement_ = placement_among(node_workers);
      memory_.emplace(node_workers);
    }
    channel_.emplace();  // Last, since it makes errors harmless, and one before it should end the job.
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  protocol::Channel& channel() override { return *channel_; }
  platform::Node node() override { return {placement_, memory_.value()}; }

  void leave(ExitStatus status) override {
    exit_soon(status);
    channel_->flush(kSecondsToFlush);
    MPI_Finalize();
  }

  void abort(ExitStatus status) override {
    exit_soon(status);
    channel_->flush(kSecondsToFlush);
    // mpirun's notice of the abort ends in a NUL, which lands in front of any output that it has yet to forward.
    std::this_thread::sleep_for(kTimeToForward);
    MPI_Abort(MPI_COMM_WORLD, status);
  }

 private:
  int rank_ = 0;
  int size_ = 1;
  platform::Placement placement_;
  std::optional<SharedMemory> memory_;
  std::optional<MpiChannel> channel_;
};

}  // namespace
}  // namespace qrace::mpi

extern "C" qrace::mpi::World* qrace_join_world() { return new qrace::mpi::MpiWorld; }
