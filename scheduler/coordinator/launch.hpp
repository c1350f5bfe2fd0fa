#pragma once

#include <functional>

#include "common/workshop.hpp"
#include "scheduler/coordinator/crew.hpp"

namespace qrace {

/// Gives each process of a job its part. Under mpirun or srun, rank 0 runs `lead` and the others are its crew; alone, a
/// thread of this process is. An error in `lead` is printed once, and every rank returns the same status.
ExitStatus with_crew(const Workshop& workshop, const std::function<ExitStatus(Crew&)>& lead);

/// Prints the error being handled, on one rank, and returns its exit status.
ExitStatus report_current_trouble();

}  // namespace qrace
