#include "worker/engines/cuda/driver.hpp"

#include <new>
#include <optional>

#include "common/base/error.hpp"
#include "worker/engines/cuda/library.hpp"

namespace qrace::cuda {
namespace {

std::optional<Driver> load_driver() {
  Library library("libcuda.so.1");
  Driver calls{};
  library.bind(calls.init, "cuInit");
  library.bind(calls.version, "cuDriverGetVersion");
  library.bind(calls.error_text, "cuGetErrorString");
  library.bind(calls.count_devices, "cuDeviceGetCount");
  library.bind(calls.get_device, "cuDeviceGet");
  library.bind(calls.device_name, "cuDeviceGetName");
  library.bind(calls.device_attribute, "cuDeviceGetAttribute");
  library.bind(calls.retain_context, "cuDevicePrimaryCtxRetain");
  library.bind(calls.set_context, "cuCtxSetCurrent");
  library.bind(calls.memory_info, "cuMemGetInfo_v2");
  library.bind(calls.allocate, "cuMemAlloc_v2");
  library.bind(calls.free, "cuMemFree_v2");
  library.bind(calls.upload, "cuMemcpyHtoDAsync_v2");
  library.bind(calls.download, "cuMemcpyDtoHAsync_v2");
  library.bind(calls.create_stream, "cuStreamCreate");
  library.bind(calls.destroy_stream, "cuStreamDestroy_v2");
  library.bind(calls.create_event, "cuEventCreate");
  library.bind(calls.destroy_event, "cuEventDestroy_v2");
  library.bind(calls.record_event, "cuEventRecord");
  library.bind(calls.wait_for_event, "cuEventSynchronize");
  library.bind(calls.load_module, "cuModuleLoadData");
  library.bind(calls.unload_module, "cuModuleUnload");
  library.bind(calls.get_function, "cuModuleGetFunction");
  library.bind(calls.set_function_attribute, "cuFuncSetAttribute");
  library.bind(calls.launch, "cuLaunchKernel");
  return library.is_whole() ? std::optional(calls) : std::nullopt;
}

}  // namespace

const Driver* find_driver() {
  static const std::optional<Driver> loaded = load_driver();
  return loaded ? &*loaded : nullptr;
}

void check(Status status, std::string_view action) {
  if (status == 0) return;
  if (status == kOutOfMemory) throw std::bad_alloc();
  const char* text = nullptr;
  driver().error_text(status, &text);
  throw MachineError(
      "the GPU could not {}: {} (CUDA error {}). If this lasts, check the card with nvidia-smi and start qrace again",
      action, text ? text : "unknown error", status);
}

}  // namespace qrace::cuda
