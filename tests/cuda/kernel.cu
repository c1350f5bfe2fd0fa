// The product's kernel, for the emulator. The stand-in driver compiles it with the numbers of one graph as QRACE_GRAPH.
#include "worker/engines/cuda/kernel/train.cuh"

namespace qrace::cuda {

constexpr Graph kGraph{QRACE_GRAPH};

/// `launch` points to the kernel's two arguments and to the block's number.
extern "C" __attribute__((visibility("default"))) void train(void* launch) {
  void** arguments = static_cast<void**>(launch);
  Training<kGraph>::advance(*static_cast<Tables*>(arguments[0]),
                            (*static_cast<Run**>(arguments[1]))[*static_cast<unsigned*>(arguments[2])]);
}

}  // namespace qrace::cuda
