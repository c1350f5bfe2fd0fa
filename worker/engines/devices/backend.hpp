#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/protocol/device.hpp"
#include "worker/engines/engine_chain.hpp"

namespace qrace::devices {

/// What a worker trains on.
struct Backend {
  protocol::Device device = protocol::Device::cpu;  ///< Never `automatic`.
  int gpu = 0;                                      ///< Which of the visible ones, under `cuda`.
  std::string kind;                                 ///< The device's name in kDeviceNames. One race uses one kind.
  std::string detail;                               ///< The instruction set, or LibTorch's version and the GPU's name.
  std::string advice;  ///< For the user, when this machine has a GPU that the build cannot use; else empty.
};

/// Settles what `--device` means on this machine. Loads LibTorch only if it may be used.
/// Throws an InputError, which gives the cure, for a device that cannot be had.
/// `worker_on_node` picks the GPU, modulo the visible ones.
Backend choose_backend(protocol::Device device, int worker_on_node = 0);

/// The makers of each thread's EngineChain. A device gets one copy of `data`, which must outlive the engines, when it
/// is first needed. So many `trainers` share the rest of its memory.
std::vector<engines::EngineMaker> open_device(const Backend& backend, const data::Dataset& data, int trainers);

/// Engines that have the device to themselves.
engines::EngineChain make_engines(protocol::Device device, const data::Dataset& data);

}  // namespace qrace::devices
