// Fits a network for the example showers to a kind of card, compiles its kernel, and prints how its work and its memory
// are laid out. It needs no GPU.
//
//   kernel_probe LAYERS ACTIVATION CAPABILITY SHARED_KB [CUBIN]
#include <fstream>

#include "common/base/settings.hpp"
#include "worker/engines/cuda/compiler.hpp"
#include "worker/engines/cuda/program.hpp"
#include "worker/nn/architecture.hpp"

namespace qrace::cuda {
namespace {

Json describe(const Op& op) {
  const auto place = [](Buffer buffer) { return !buffer.exists() ? "-" : buffer.shared ? "shared" : "global"; };
  const auto [chunk, blocks, splits, in_registers] = op.gradient;
  return fmt::format(
      "kind {}: forward {} x {}, backward {}, gradient {} x {} x {} in {}; out {}, parameters {}, pre-activations {}",
      op.kind, op.chunk, op.splits, op.backward_chunk, chunk, blocks, splits,
      in_registers ? "registers" : place(op.partial_gradients), place(op.out.buffer), place(op.parameters),
      place(op.pre_activations));
}

Json probe(std::span<char*> arguments) {
  const data::DataLayout layout{.shape = {15, 15, 1}, .loss = data::Loss::relative_rmse};
  Settings settings({{"layers", arguments[0]}, {"activation", arguments[1]}}, "the arguments");
  const Card card{
      .capability = std::stoi(arguments[2]), .shared_bytes = std::stoi(arguments[3]) << 10, .cuda_version = 13};
  const Program program =
      Program::fit(nn::read_architecture(settings, layout), layout, layout.loss, card.shared_bytes).value();
  const Graph& graph = program.graph();
  const auto [cubin, log] = Compiler(card).compile(program.source());
  if (arguments.size() > 4) std::ofstream(arguments[4]) << cubin;
  Json answer{{"tiles", graph.tiles},
              {"shared_bytes", program.shared_bytes()},
              {"cycles_an_event", program.cycles_an_event()},
              {"log", log.c_str()}};
  for (const Op& op : std::span(graph.ops, graph.op_count)) {
    if (op.kind != append_op) answer["ops"].push_back(describe(op));
  }
  return answer;
}

}  // namespace
}  // namespace qrace::cuda

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  fmt::print("{}\n", qrace::cuda::probe({argv + 1, argv + argc}).dump(1));
}
