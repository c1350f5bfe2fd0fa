#pragma once

#include "worker/engines/cuda/kernel/run.hpp"
#include "worker/engines/cuda/kernel_store.hpp"

namespace qrace::cuda {

/// What one thread trains with.
struct Queue {
  Stream stream;
  DeviceMemory memory;
};

/// Trains the plans, a block each, in launches of about a tenth of a second. Between launches it reports those that
/// have ended and drops those that are not wanted. A plan of no epochs is only predicted.
void run_plans(const Kernel& kernel, const Tables& tables, Queue& queue, std::span<const engines::TrainingPlan> plans,
               const engines::Supervisor& supervisor);

}  // namespace qrace::cuda
