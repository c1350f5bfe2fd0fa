#include "worker/engines/cuda/program.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

#include "worker/engines/cuda/lowering.hpp"
#include "worker/engines/cuda/placement.hpp"
#include "worker/engines/cuda/tiling.hpp"

namespace qrace::cuda {
namespace {

/// Beyond these a library's products, which spread a layer over the whole card, are the better way.
constexpr std::size_t kMostWeights = 500'000;
constexpr std::size_t kMostValuesAnEvent = 500'000;
/// More tiles must gain this much, since a small batch leaves some of them empty.
constexpr double kLeastGain = 1.1;

}  // namespace

std::optional<Program> Program::fit(const nn::Architecture& architecture, const data::DataLayout& layout,
                                    data::Loss loss, int shared_bytes) {
  std::size_t values = architecture.input.cells();
  for (const nn::Layer& layer : architecture.layers) values += layer.out.cells();
  if (architecture.weight_count() > kMostWeights || values > kMostValuesAnEvent) return {};

  std::optional<Program> best;
  for (int tiles = 1; tiles <= kMostTiles; tiles *= 2) {
    auto lowered = lower(architecture, layout, loss, tiles);
    if (!lowered) return {};
    double cycles = divide_work(std::span(lowered->graph.ops, lowered->graph.op_count));
    cycles = (cycles + place_buffers(*lowered, shared_bytes)) / (tiles * kTile);
    if (best && cycles * kLeastGain > best->cycles_an_event_) continue;
    best = Program();
    best->graph_ = lowered->graph;
    best->weight_numbers_ = std::move(lowered->weight_numbers);
    best->cycles_an_event_ = cycles;
  }
  return best;
}

std::string Program::source() const {
  const auto all = std::bit_cast<std::array<int, sizeof(Graph) / sizeof(int)>>(graph_);
  const auto used = std::span(all).first(all.size() - (kMostOps - graph_.op_count) * sizeof(Op) / sizeof(int));
  // The graph's text also goes into the binary, which can thus be told from others.
  return fmt::format(R"(#include "worker/engines/cuda/kernel/train.cuh"
namespace qrace::cuda {{
constexpr Graph kGraph{{{0}}};
extern "C" __device__ const char graph_text[] = "qrace graph {0}";
extern "C" __global__ void __launch_bounds__(kThreads, 1) {1}(Tables tables, Run* runs) {{
  Training<kGraph>::advance(tables, runs[blockIdx.x]);
}}
}}
)",
                     fmt::join(used, ","), kKernelName);
}

void Program::for_each_weight(const auto& visit) const {
  for (int number = 0; number < graph_.op_count; ++number) {
    const Op& op = graph_.ops[number];
    const std::vector<int>& numbers = weight_numbers_[number];
    for (int i = 0, raised = op.weight_floats(); i < std::ssize(numbers); ++i) {
      visit(op.first_parameter + i, numbers[i], i < raised ? kHalfTf32Step : 0);
    }
  }
}

std::vector<float> Program::pack(std::span<const float> weights) const {
  std::vector<float> parameters(graph_.parameter_floats);
  for_each_weight([&](int parameter, int weight, unsigned offset) {
    parameters[parameter] =
        std::bit_cast<float>((weight == kPadding ? 0 : std::bit_cast<unsigned>(weights[weight])) + offset);
  });
  return parameters;
}

void Program::unpack(std::span<const float> parameters, std::span<float> weights) const {
  for_each_weight([&](int parameter, int weight, unsigned offset) {
    if (weight != kPadding)
      weights[weight] = std::bit_cast<float>(std::bit_cast<unsigned>(parameters[parameter]) - offset);
  });
}

}  // namespace qrace::cuda
