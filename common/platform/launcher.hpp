#pragma once

#include <optional>

// What mpirun and Slurm tell a process through its environment.
namespace qrace::platform {

/// Whether an MPI launcher started this process. If none did, the second that MPI_Init takes is saved.
bool launched_for_mpi();

/// Whether that launcher is mpirun, and not srun.
bool launched_by_mpirun();

/// This process's number among those launched together, which is known before MPI_Init; 0 when alone.
int launch_rank();

/// Throws InputError if srun started several tasks that each think they are the whole world.
void check_world_size(int world_size);

std::optional<long> slurm_cores_per_task();

/// The seconds left to the Slurm job, which Slurm tells from version 23.02 on.
std::optional<double> slurm_time_left();

}  // namespace qrace::platform
