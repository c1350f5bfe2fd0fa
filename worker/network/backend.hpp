#pragma once

#include <memory>
#include <string>

#include "common/device.hpp"
#include "worker/data/dataset.hpp"

namespace qrace {

class Engine;

/// What a worker trains on.
struct Backend {
  Device device = Device::cpu;  ///< Never `automatic`.
  std::string kind;             ///< The device's name in kDeviceNames. One race uses one kind.
  std::string detail;           ///< The instruction set, or LibTorch's version.
  std::string advice;           ///< For the user, when this machine has a GPU that the build cannot use; else empty.
};

/// Settles what `--device` means on this machine. Loads LibTorch only if it may be used.
/// Throws an InputError, which gives the cure, for a device that cannot be had.
Backend choose_backend(Device device);

/// An engine for one thread. `worker_on_node` picks the GPU, modulo the visible ones. `data` must outlive it.
std::unique_ptr<Engine> make_engine(Device device, const Dataset& data, int worker_on_node = 0);

}  // namespace qrace
