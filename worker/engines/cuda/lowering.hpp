#pragma once

#include <optional>
#include <vector>

#include "worker/engines/cuda/kernel/graph.hpp"
#include "worker/nn/graph.hpp"

// From a network to the kernel's operations.
namespace qrace::cuda {

/// In place of the number of a weight, where the kernel's parameter is padding.
inline constexpr int kPadding = -1;

/// A graph whose work is not yet divided, and whose buffers have no place: each Buffer::offset is a number in
/// `activation_floats`.
struct LoweredGraph {
  Graph graph;
  std::vector<int> activation_floats;
  /// For each operation, the weight of the network that each of its parameters is.
  std::vector<std::vector<int>> weight_numbers;
};

/// Nothing if the kernel lacks one of the operations. Batch normalisation needs a whole batch at once, which a block
/// cannot hold.
std::optional<LoweredGraph> lower(const nn::Architecture& architecture, const data::DataLayout& layout, data::Loss loss,
                                  int tiles);

}  // namespace qrace::cuda
