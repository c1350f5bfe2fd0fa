#pragma once

#include <functional>

#include "common/protocol/worker_api.hpp"
#include "scheduler/coordinator/jobs.hpp"
#include "scheduler/coordinator/worker_pool.hpp"

namespace qrace {

/// Gives each process of a job its part. Under mpirun or srun, rank 0 runs `lead` and the others are its pool; alone, a
/// thread of this process is. An error in `lead` is printed once, and every rank returns the same status.
ExitStatus with_workers(const protocol::WorkerApi& api, const std::function<ExitStatus(WorkerPool&)>& lead,
                        double worker_timeout = WorkerOptions().worker_timeout);

/// Prints the error being handled, on one rank, and returns its exit status.
ExitStatus report_current_error();

}  // namespace qrace
