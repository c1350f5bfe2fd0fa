#pragma once

#include <memory>

#include "worker/network/engine.hpp"

// LibTorch takes long to load, so its engine is a module that the program opens on demand. This header, which needs
// nothing of LibTorch, is all that the two share.
namespace qrace {

inline constexpr int kNoGpu = -1;

struct TorchModule {
  const char* version;  ///< "LibTorch 2.14.1"
  int (*count_gpus)();
  /// On the numbered GPU, or on the CPU for kNoGpu.
  std::unique_ptr<Engine> (*make_engine)(const Dataset& data, int gpu);
};

/// The name under which the module exports its TorchModule.
inline constexpr const char* kTorchModuleSymbol = "qrace_torch_module";

}  // namespace qrace
