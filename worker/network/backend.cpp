#include "worker/network/backend.hpp"

#include <filesystem>

#include "common/error.hpp"
#include "common/module.hpp"
#include "worker/cpu/engine.hpp"
#include "worker/torch/module.hpp"

namespace qrace {
namespace {

constexpr bool kBuiltWithCuda = QRACE_TORCH_HAS_CUDA;
constexpr std::string_view kHowToGetCuda =
    "to train on a GPU, build qrace with `QRACE_CUDA=12 ./dev build`, as docs/gpus.md describes";

const TorchModule& torch_module() {
  static const auto& module = *static_cast<const TorchModule*>(load_module(QRACE_TORCH_MODULE, kTorchModuleSymbol));
  return module;
}

/// Answers without LibTorch, which takes seconds to load. The second path is that of Windows' Linux subsystem.
bool has_gpu_driver() {
  std::error_code ignored;
  return std::filesystem::exists("/dev/nvidiactl", ignored) || std::filesystem::exists("/dev/dxg", ignored);
}

bool can_use_gpu() { return kBuiltWithCuda && has_gpu_driver() && torch_module().count_gpus() > 0; }

}  // namespace

Backend choose_backend(Device device, int worker_on_node) {
  Backend backend{.device = device};
  if (device == Device::automatic) {
    backend.device = can_use_gpu() ? Device::cuda : Device::cpu;
    if (!kBuiltWithCuda && has_gpu_driver()) {
      backend.advice = fmt::format("this machine has a GPU, and this build of qrace has no CUDA; {}", kHowToGetCuda);
    }
  } else if (device == Device::cuda && !can_use_gpu()) {
    if (!kBuiltWithCuda)
      throw InputError("--device cuda: this build has no CUDA; use --device cpu or, {}", kHowToGetCuda);
    throw InputError(
        "--device cuda: no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES, ask Slurm for one with "
        "--gpus-per-node, or use --device cpu");
  }
  backend.kind = name_of(backend.device);
  backend.detail = backend.device == Device::cpu ? cpu::instruction_set() : torch_module().version;
  if (backend.device == Device::cuda) {
    backend.gpu = worker_on_node % torch_module().count_gpus();
    backend.detail += fmt::format(", GPU {}: {}", backend.gpu, torch_module().gpu_name(backend.gpu));
  }
  return backend;
}

EngineMaker open_device(const Backend& backend, const Dataset& data, int trainers) {
  if (backend.device == Device::cpu) return [&data] { return cpu::make_engine(data); };
  return torch_module().open_device(backend.device == Device::cuda ? backend.gpu : kNoGpu, data, trainers);
}

std::unique_ptr<Engine> make_engine(Device device, const Dataset& data) {
  return open_device(choose_backend(device), data, 1)();
}

}  // namespace qrace
