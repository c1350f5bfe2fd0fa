#pragma once

#include "worker/engines/cuda/lowering.hpp"

namespace qrace::cuda {

/// Gives every buffer of a graph whose work is divided its place: the busiest in shared memory, and the rest in the
/// run's workspace. Returns a rough count of the cycles that the rest add to a pass.
double place_buffers(LoweredGraph& lowered, int shared_bytes);

}  // namespace qrace::cuda
