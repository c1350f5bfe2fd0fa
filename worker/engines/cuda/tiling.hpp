#pragma once

#include <span>

#include "worker/engines/cuda/kernel/graph.hpp"

namespace qrace::cuda {

/// Divides each operation among the warps, and chooses the gradients that stay in registers. Returns a rough count of
/// the cycles of a pass, if all were in shared memory.
double divide_work(std::span<Op> ops);

}  // namespace qrace::cuda
