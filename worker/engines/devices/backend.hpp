#pragma once

#include <string>

#include "common/protocol/device.hpp"
#include "worker/engines/engine_chain.hpp"

namespace qrace::devices {

/// How a worker keeps a device busy.
struct Capacity {
  int trainers = 1;
  int cohort_size = 1;
  int slots = 1;      ///< The runs whose clocks go at once.
  int most_runs = 1;  ///< That it should have at a time. More would mostly start runs that turn out needless.
};

/// What a worker trains on.
struct Backend {
  protocol::Device device = protocol::Device::cpu;  ///< Never `automatic`.
  std::string kind;                                 ///< The device's name in kDeviceNames. One race uses one kind.
  std::string detail;                               ///< The instruction set, or the GPU and the libraries' versions.
  std::string advice;  ///< For the user, when this machine has a GPU that goes unused; else empty.
};

/// Settles what `--device` means on this machine. Throws an InputError, which gives the cure, for a device that cannot
/// be had. `worker_on_node` picks the GPU, modulo the visible ones; a process keeps the first that it picks.
Backend choose_backend(protocol::Device device, int worker_on_node = 0);

/// Trainers and cohorts of 0 are chosen for the device.
Capacity capacity_of(const Backend& backend, int cores, int trainers, int cohort_size);

/// The makers of each thread's EngineChain. A device gets one copy of `data`, which must outlive the engines, when it
/// is first needed. So many `trainers` share the rest of its memory.
std::vector<engines::EngineMaker> open_device(const Backend& backend, const data::Dataset& data, int trainers);

/// Engines that have the device to themselves.
engines::EngineChain make_engines(protocol::Device device, const data::Dataset& data);

}  // namespace qrace::devices
