#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/device.hpp"
#include "worker/data/dataset.hpp"

namespace qrace {

class Engine;

/// What a worker trains on.
struct Backend {
  Device device = Device::cpu;  ///< Never `automatic`.
  int gpu = 0;                  ///< Which of the visible ones, under `cuda`.
  std::string kind;             ///< The device's name in kDeviceNames. One race uses one kind.
  std::string detail;           ///< The instruction set, or LibTorch's version and the GPU's name.
  std::string advice;           ///< For the user, when this machine has a GPU that the build cannot use; else empty.
};

/// Settles what `--device` means on this machine. Loads LibTorch only if it may be used.
/// Throws an InputError, which gives the cure, for a device that cannot be had.
/// `worker_on_node` picks the GPU, modulo the visible ones.
Backend choose_backend(Device device, int worker_on_node = 0);

/// Makes an engine for one thread.
using EngineMaker = std::function<std::unique_ptr<Engine>()>;

/// Puts `data`, which must outlive the engines, on the device once. So many `trainers` share the rest of its memory.
EngineMaker open_device(const Backend& backend, const Dataset& data, int trainers);

/// An engine that has the device to itself.
std::unique_ptr<Engine> make_engine(Device device, const Dataset& data);

}  // namespace qrace
