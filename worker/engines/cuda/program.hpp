#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "worker/engines/cuda/kernel/graph.hpp"
#include "worker/nn/graph.hpp"

namespace qrace::cuda {

inline constexpr const char* kKernelName = "train";

/// A network, fitted to a kind of card.
class Program {
 public:
  /// Nothing if the kernel cannot train it, or if it is too large for one multiprocessor to be the right place.
  static std::optional<Program> fit(const nn::Architecture& architecture, const data::DataLayout& layout,
                                    data::Loss loss, int shared_bytes);

  const Graph& graph() const { return graph_; }
  int shared_bytes() const { return graph_.shared_floats * static_cast<int>(sizeof(float)); }

  /// A guess, before anything has been timed.
  double cycles_an_event() const { return cycles_an_event_; }

  /// The kernel's text. It includes the files of kernel_sources.hpp.
  std::string source() const;

  /// From the network's weights to the kernel's parameters, and back.
  std::vector<float> pack(std::span<const float> weights) const;
  void unpack(std::span<const float> parameters, std::span<float> weights) const;

 private:
  /// Calls `visit(parameter, weight, offset)`. The parameter's bits are the weight's plus the offset.
  void for_each_weight(const auto& visit) const;

  Graph graph_;
  std::vector<std::vector<int>> weight_numbers_;
  double cycles_an_event_ = 0;
};

}  // namespace qrace::cuda
