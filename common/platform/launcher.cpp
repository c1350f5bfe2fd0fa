#include "common/platform/launcher.hpp"

#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <string_view>

#include "common/base/error.hpp"

namespace qrace::platform {
namespace {

std::optional<long> variable(const char* name) {
  const char* value = std::getenv(name);
  const std::string_view text = value ? value : "";
  long number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc{}) return {};
  return number;
}

/// Whether this was started from the shell of `srun --pty`, which is one task of a step whose others run no qrace.
bool in_interactive_shell() {
  if (!variable("SLURM_PTY_PORT") || launched_by_mpirun() || variable("SLURM_PROCID").value_or(0) != 0) return false;
  const auto task = variable("SLURM_TASK_PID");
  if (task == getpid()) return false;
  // The tasks of an srun that was typed in that shell inherit the variable, but not the terminal.
  std::error_code unknown;
  const auto input = std::filesystem::read_symlink(fmt::format("/proc/{}/fd/0", task.value_or(0)), unknown);
  return unknown || input.string().starts_with("/dev/pts/");
}

std::optional<long> mpi_rank() {
  if (in_interactive_shell()) return {};
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const auto rank = variable(name)) return rank;
  }
  return {};
}

}  // namespace

bool launched_for_mpi() { return mpi_rank().has_value(); }

bool launched_by_mpirun() { return variable("OMPI_COMM_WORLD_RANK").has_value(); }

int launch_rank() { return mpi_rank().value_or(variable("SLURM_PROCID").value_or(0)); }

void check_world_size(int world_size) {
  // Under mpirun, a step's tasks are Open MPI's own daemons.
  const long tasks = launched_by_mpirun() || in_interactive_shell() ? 1 : variable("SLURM_STEP_NUM_TASKS").value_or(1);
  if (world_size == 1 && tasks > 1) {
    throw InputError(
        "srun started {} tasks that MPI does not join into one job; use `srun --mpi=pmix` (`srun --mpi=list` shows "
        "whether Slurm has it) or mpirun",
        tasks);
  }
}

std::optional<long> slurm_cores_per_task() { return variable("SLURM_CPUS_PER_TASK"); }

std::optional<double> slurm_time_left() {
  const auto end = variable("SLURM_JOB_END_TIME");
  const auto now = std::time(nullptr);
  // An end in the past means that the limit was raised after the job began.
  if (!end || *end <= now) return {};
  return *end - now;
}

}  // namespace qrace::platform
