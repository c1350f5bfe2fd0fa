#include "worker/engines/devices/backend.hpp"

#include <algorithm>
#include <mutex>

#include "common/base/error.hpp"
#include "common/platform/module.hpp"
#include "common/platform/scoped_variable.hpp"
#include "worker/engines/cpu/engine.hpp"
#include "worker/engines/cuda/compiler.hpp"
#include "worker/engines/cuda/engine.hpp"
#include "worker/engines/torch/module.hpp"

namespace qrace::devices {
namespace {

using protocol::Device;

constexpr bool kTorchHasCuda = QRACE_TORCH_HAS_CUDA;

/// LibTorch has 32 streams, of which the thread that loads the data takes one.
constexpr int kFusedTrainers = cuda::kHardwareQueues - 1;
constexpr int kFusedCohort = 32;
constexpr int kTorchTrainers = 8;
constexpr int kTorchCohort = 64;

const libtorch::TorchModule& torch_module() {
  static const auto& module = [] {
    // LibTorch reads it as it loads, and would then round the factors of its products. The reference is in floats.
    const platform::ScopedVariable no_tf32("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "0");
    const auto* loaded = static_cast<const libtorch::TorchModule*>(
        platform::load_module(QRACE_TORCH_MODULE, libtorch::kTorchModuleSymbol));
    loaded->forbid_tf32();
    return *loaded;
  }();
  return module;
}

/// The card that choose_backend found.
const cuda::Card& own_card() { return cuda::find_card(0).card.value(); }

/// Throws an InputError that gives the reason, without the option's name.
std::string describe_gpu(Device device, int worker_on_node) {
  if (device == Device::torch_cuda && !kTorchHasCuda) {
    throw InputError(
        "this build's LibTorch has no CUDA; build qrace with `QRACE_CUDA=12 ./dev build`, as docs/gpus.md describes");
  }
  const cuda::CardSearch& search = cuda::find_card(worker_on_node);
  if (!search.card) throw InputError("{}", search.problem);
  if (device == Device::torch_cuda && torch_module().count_gpus() == 0) {
    throw InputError("{} cannot use the {}; the driver may be too old for it", torch_module().version,
                     search.card->name);
  }
  return fmt::format("{}, {}", search.card->name,
                     device == Device::cuda ? cuda::Compiler(*search.card).version() : torch_module().version);
}

Backend make_backend(Device device, int worker_on_node) {
  const std::string detail = device == Device::cpu         ? cpu::instruction_set()
                             : device == Device::torch_cpu ? torch_module().version
                                                           : describe_gpu(device, worker_on_node);
  return {device, std::string(name_of(device)), detail};
}

/// The first that works of the fused kernels, LibTorch on the GPU, and the CPU.
Backend fastest_backend(int worker_on_node) {
  std::string problem;
  if (cuda::find_card(worker_on_node).has_driver) {
    for (const Device device : {Device::cuda, Device::torch_cuda}) {
      try {
        return make_backend(device, worker_on_node);
      } catch (const InputError& error) {
        if (problem.empty()) problem = error.what();
      }
    }
  }
  Backend backend = make_backend(Device::cpu, worker_on_node);
  if (!problem.empty()) backend.advice = "not on a GPU, since " + problem;
  return backend;
}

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

Backend choose_backend(Device device, int worker_on_node) {
  if (device == Device::automatic) return fastest_backend(worker_on_node);
  if (!is_gpu(device)) return make_backend(device, worker_on_node);
  try {
    return make_backend(device, worker_on_node);
  } catch (const InputError& error) {
    throw InputError("--device {}: {}; or use --device cpu", name_of(device), error.what());
  }
}

Capacity capacity_of(const Backend& backend, int cores, int trainers, int cohort_size) {
  const bool is_fused = backend.device == Device::cuda, is_stacked = backend.device == Device::torch_cuda;
  if (trainers == 0) trainers = is_fused ? kFusedTrainers : is_stacked ? kTorchTrainers : cores;
  if (cohort_size == 0) cohort_size = is_fused ? kFusedCohort : is_stacked ? kTorchCohort : 1;
  const int all = trainers * cohort_size;
  if (!is_fused) return {trainers, cohort_size, is_stacked ? cohort_size : all, all};
  // While the host sees to one launch, others must be waiting.
  const int multiprocessors = own_card().multiprocessors;
  return {trainers, cohort_size, std::min(all, multiprocessors), std::min(all, 2 * multiprocessors)};
}

std::vector<engines::EngineMaker> open_device(const Backend& backend, const data::Dataset& data, int trainers) {
  const auto stacked = [&](int gpu) {
    return opened_on_demand([gpu, &data, trainers] { return torch_module().open_device(gpu, data, trainers); });
  };
  const engines::EngineMaker tuned = [&data] { return cpu::make_engine(data); };
  if (backend.device == Device::cpu) return {tuned, stacked(libtorch::kNoGpu)};
  if (backend.device == Device::torch_cpu) return {stacked(libtorch::kNoGpu)};
  if (backend.device == Device::torch_cuda) return {stacked(own_card().number)};
  const engines::EngineMaker fused = cuda::open_device(own_card(), data, trainers);
  if (kTorchHasCuda) return {fused, stacked(own_card().number)};
  return {fused, tuned, stacked(libtorch::kNoGpu)};
}

engines::EngineChain make_engines(Device device, const data::Dataset& data) {
  return {data, open_device(choose_backend(device), data, 1)};
}

}  // namespace qrace::devices
