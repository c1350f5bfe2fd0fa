#include "worker/engines/devices/backend.hpp"

#include <filesystem>
#include <mutex>

#include "common/base/error.hpp"
#include "common/platform/module.hpp"
#include "worker/engines/cpu/engine.hpp"
#include "worker/engines/torch/module.hpp"

namespace qrace::devices {
namespace {

constexpr bool kBuiltWithCuda = QRACE_TORCH_HAS_CUDA;
constexpr std::string_view kHowToGetCuda =
    "to train on a GPU, build qrace with `QRACE_CUDA=12 ./dev build`, as docs/gpus.md describes";

const libtorch::TorchModule& torch_module() {
  static const auto& module = *static_cast<const libtorch::TorchModule*>(
      platform::load_module(QRACE_TORCH_MODULE, libtorch::kTorchModuleSymbol));
  return module;
}

/// Answers without LibTorch, which takes seconds to load. The second path is that of Windows' Linux subsystem.
bool has_gpu_driver() {
  std::error_code ignored;
  return std::filesystem::exists("/dev/nvidiactl", ignored) || std::filesystem::exists("/dev/dxg", ignored);
}

bool can_use_gpu() { return kBuiltWithCuda && has_gpu_driver() && torch_module().count_gpus() > 0; }

/// Opens a device when the first thread asks for an engine on it.
engines::EngineMaker opened_on_demand(std::function<engines::EngineMaker()> open) {
  struct State {
    std::mutex mutex;
    engines::EngineMaker maker;
  };
  return [state = std::make_shared<State>(), open = std::move(open)] {
    const std::lock_guard lock(state->mutex);
    if (!state->maker) state->maker = open();
    return state->maker();
  };
}

}  // namespace

Backend choose_backend(protocol::Device device, int worker_on_node) {
  Backend backend{.device = device};
  if (device == protocol::Device::automatic) {
    backend.device = can_use_gpu() ? protocol::Device::cuda : protocol::Device::cpu;
    if (!kBuiltWithCuda && has_gpu_driver()) {
      backend.advice = fmt::format("this machine has a GPU, and this build of qrace has no CUDA; {}", kHowToGetCuda);
    }
  } else if (device == protocol::Device::cuda && !can_use_gpu()) {
    if (!kBuiltWithCuda)
      throw InputError("--device cuda: this build has no CUDA; use --device cpu or, {}", kHowToGetCuda);
    throw InputError(
        "--device cuda: no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES, ask Slurm for one with "
        "--gpus-per-node, or use --device cpu");
  }
  backend.kind = name_of(backend.device);
  backend.detail = backend.device == protocol::Device::cpu ? cpu::instruction_set() : torch_module().version;
  if (backend.device == protocol::Device::cuda) {
    backend.gpu = worker_on_node % torch_module().count_gpus();
    backend.detail += fmt::format(", GPU {}: {}", backend.gpu, torch_module().gpu_name(backend.gpu));
  }
  return backend;
}

std::vector<engines::EngineMaker> open_device(const Backend& backend, const data::Dataset& data, int trainers) {
  const auto libtorch = [&](int gpu) {
    return opened_on_demand([gpu, &data, trainers] { return torch_module().open_device(gpu, data, trainers); });
  };
  if (backend.device == protocol::Device::cpu)
    return {[&data] { return cpu::make_engine(data); }, libtorch(libtorch::kNoGpu)};
  return {libtorch(backend.device == protocol::Device::cuda ? backend.gpu : libtorch::kNoGpu)};
}

engines::EngineChain make_engines(protocol::Device device, const data::Dataset& data) {
  return {data, open_device(choose_backend(device), data, 1)};
}

}  // namespace qrace::devices
