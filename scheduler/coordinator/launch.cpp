#include "scheduler/coordinator/launch.hpp"

#include <cstdio>
#include <future>

#include "common/launcher.hpp"
#include "common/private_memory.hpp"
#include "common/signals.hpp"
#include "common/world.hpp"

namespace qrace {
namespace {

ExitStatus lead_to_the_end(Crew& crew, const std::function<ExitStatus(Crew&)>& lead) {
  try {
    const auto status = lead(crew);
    // All must be said before a worker exits: a status other than 0 makes the launcher kill the rest.
    if (std::fflush(stdout) != 0) throw Error("could not write to standard output");
    return status;
  } catch (...) {
    return report_current_trouble();
  }
}

ExitStatus run_alone(const Workshop& workshop, const std::function<ExitStatus(Crew&)>& lead) {
  auto [coordinator_end, worker_end] = make_thread_channels();
  const auto worker = std::async(std::launch::async, [&workshop, end = std::move(worker_end)]() mutable {
    const auto channel = std::move(end);  // Closes when the thread ends, however it does.
    PrivateMemory memory;
    Node node{find_seat(std::array{own_affinity()}, 0), memory};
    return workshop.serve(*channel, node);
  });
  Crew crew(*coordinator_end, kCoordinatorRank, 1);
  const auto status = lead_to_the_end(crew, lead);
  crew.dismiss(status);
  worker.wait();
  return status;
}

}  // namespace

ExitStatus with_crew(const Workshop& workshop, const std::function<ExitStatus(Crew&)>& lead) {
  catch_stop_signals();
  if (!launched_for_mpi()) {
    check_world_size(1);
    return run_alone(workshop, lead);
  }

  const auto world = join_world();
  auto status = exit_failure;
  if (world->size() == 1) {
    status = run_alone(workshop, [&](Crew& crew) { return check_world_size(1), lead(crew); });
  } else if (world->rank() == kCoordinatorRank) {
    Crew crew(world->channel(), 1, world->size() - 1);
    status = lead_to_the_end(crew, lead);
    if (!crew.dismiss(status)) {
      fmt::print(stderr, "qrace: some ranks do not answer, so the job ends by MPI_Abort; all is saved\n");
      world->abort(status);
    }
  } else {
    auto node = world->node();
    status = workshop.serve(world->channel(), node);
  }
  world->leave(status);
  return status;
}

ExitStatus report_current_trouble() {
  const auto trouble = current_trouble();
  // Every rank finds a mistake on the command line. The others wait, since their exit would end rank 0 unheard.
  if (trouble.status == exit_bad_input && launch_rank() != 0) {
    std::this_thread::sleep_for(Seconds(0.3));
  } else {
    fmt::print(stderr, "qrace: {}\n", trouble.message);
  }
  return trouble.status;
}

}  // namespace qrace
