#include "scheduler/coordinator/launch.hpp"

#include <algorithm>
#include <cstdio>
#include <future>

#include "common/mpi/world.hpp"
#include "common/platform/launcher.hpp"
#include "common/platform/private_memory.hpp"
#include "common/platform/signals.hpp"

namespace qrace {
namespace {

// A large job can take minutes to start MPI.
constexpr double kTimeoutsToStart = 5;
constexpr double kLeastSecondsToStart = 15;

ExitStatus lead_to_the_end(WorkerPool& pool, const std::function<ExitStatus(WorkerPool&)>& lead) {
  try {
    const auto status = lead(pool);
    // All must be said before a worker exits: a status other than 0 makes the launcher kill the rest.
    if (std::fflush(stdout) != 0) throw Error("could not write to standard output");
    return status;
  } catch (...) {
    return report_current_error();
  }
}

ExitStatus run_alone(const protocol::WorkerApi& api, const std::function<ExitStatus(WorkerPool&)>& lead) {
  auto [coordinator_end, worker_end] = protocol::make_thread_channels();
  const auto worker = std::async(std::launch::async, [&api, end = std::move(worker_end)]() mutable {
    const auto channel = std::move(end);  // Closes when the thread ends, however it does.
    platform::PrivateMemory memory;
    platform::Node node{platform::find_placement(std::array{platform::own_affinity()}, 0), memory};
    return api.serve(*channel, node);
  });
  WorkerPool pool(*coordinator_end, protocol::kCoordinatorRank, 1);
  const auto status = lead_to_the_end(pool, lead);
  pool.dismiss(status);
  worker.wait();
  return status;
}

}  // namespace

ExitStatus with_workers(const protocol::WorkerApi& api, const std::function<ExitStatus(WorkerPool&)>& lead,
                        double worker_timeout) {
  platform::catch_stop_signals();
  if (!platform::launched_for_mpi()) {
    platform::check_world_size(1);
    return run_alone(api, lead);
  }

  const auto world = mpi::join_world(std::max(kLeastSecondsToStart, kTimeoutsToStart * worker_timeout));
  auto status = exit_failure;
  if (world->size() == 1) {
    status = run_alone(api, [&](WorkerPool& pool) { return platform::check_world_size(1), lead(pool); });
  } else if (world->rank() == protocol::kCoordinatorRank) {
    WorkerPool pool(world->channel(), 1, world->size() - 1);
    status = lead_to_the_end(pool, lead);
    if (!pool.dismiss(status)) {
      fmt::print(stderr, "qrace: some ranks do not answer, so the job ends by MPI_Abort; all is saved\n");
      world->abort(status);
    }
  } else {
    auto node = world->node();
    status = api.serve(world->channel(), node);
  }
  world->leave(status);
  return status;
}

ExitStatus report_current_error() {
  const auto error = current_error();
  // Every rank finds a mistake on the command line. The others wait, since their exit would end rank 0 unheard.
  if (error.status == exit_bad_input && platform::launch_rank() != 0) {
    std::this_thread::sleep_for(Seconds(0.3));
  } else {
    fmt::print(stderr, "qrace: {}\n", error.message);
  }
  return error.status;
}

}  // namespace qrace
