#include "worker/families/command/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <vector>

#include "common/io/hdf5.hpp"

namespace qrace::command {
namespace {

/// With these, a command that starts MPI or PyTorch Lightning would try to join our job. Slurm's variables of the job
/// as a whole stay.
constexpr std::array kLauncherPrefixes{"OMPI_",     "OPAL_",          "ORTE_",        "PMI_",         "PMIX_",
                                       "PRTE_",     "SLURM_CPU_BIND", "SLURM_GTIDS",  "SLURM_LAUNCH", "SLURM_LOCALID",
                                       "SLURM_MPI", "SLURM_NNODES",   "SLURM_NODEID", "SLURM_NPROCS", "SLURM_NTASKS",
                                       "SLURM_PMI", "SLURM_PROCID",   "SLURM_SRUN_",  "SLURM_STEP",   "SLURM_TASK"};

constexpr const char* kVisibleGpus = "CUDA_VISIBLE_DEVICES";

std::vector<std::string> visible_gpus(const Environment& own, const std::filesystem::path& devices) {
  std::vector<std::string> gpus;
  if (const auto listed = own.find(kVisibleGpus); listed != own.end()) {
    return boost::split(gpus, listed->second, [](char letter) { return letter == ','; });
  }
  // CUDA numbers the devices that it may open from 0, whatever their files are called.
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(devices, ignored)) {
    const auto name = entry.path().filename().string();
    const bool is_gpu = name.starts_with("nvidia") && name.find_last_not_of("0123456789") == 5 && name.size() > 6;
    if (is_gpu && access(entry.path().c_str(), R_OK | W_OK) == 0) gpus.push_back(std::to_string(gpus.size()));
  }
  return gpus;
}

}  // namespace

Environment own_environment() {
  Environment own;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    if (const auto sign = text.find('='); sign != std::string_view::npos) {
      own.emplace(text.substr(0, sign), text.substr(sign + 1));
    }
  }
  own.erase(io::kLockingVariable);
  if (const auto& locking = io::users_file_locking()) own[io::kLockingVariable] = *locking;
  return own;
}

Environment command_environment(Environment own, const families::TrainerContext& context,
                                const std::filesystem::path& devices) {
  std::erase_if(own, [](const auto& variable) {
    if (variable.first.starts_with("OMPI_ALLOW_RUN_AS_ROOT")) return false;  // The user's, in a container.
    return std::ranges::any_of(kLauncherPrefixes, [&](auto prefix) { return variable.first.starts_with(prefix); });
  });
  // Open MPI takes these two for its allocation, and fails without either. A command's own mpirun stays on this node.
  if (own.contains("SLURM_NODELIST")) {
    own["SLURM_NODELIST"] = "localhost";
    own["SLURM_TASKS_PER_NODE"] =
        own.contains("SLURM_CPUS_ON_NODE") ? own["SLURM_CPUS_ON_NODE"] : std::to_string(context.cores);
  }
  if (auto path = own.extract("QRACE_COMMAND_PATH")) own["PATH"] = path.mapped();
  if (own.contains("PWD")) own["PWD"] = (std::filesystem::current_path() / context.study_directory).lexically_normal();
  for (const char* name : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}) {
    own[name] = std::to_string(context.cores);
  }
  if (const auto gpus = visible_gpus(own, devices); !gpus.empty()) {
    own[kVisibleGpus] = gpus[context.worker_on_node % gpus.size()];
  }
  // An answer that waited in Python's buffer would never arrive.
  own["PYTHONUNBUFFERED"] = "1";
  return own;
}

}  // namespace qrace::command
