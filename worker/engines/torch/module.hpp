#pragma once

#include "worker/engines/engine.hpp"

// LibTorch takes long to load, so its engine is a module that the program opens on demand. This header, which needs
// nothing of LibTorch, is all that the two share.
namespace qrace::libtorch {

inline constexpr int kNoGpu = -1;

struct TorchModule {
  const char* version;  ///< "LibTorch 2.14.1"
  int (*count_gpus)();
  void (*forbid_tf32)();
  /// The numbered GPU, or the CPU for kNoGpu.
  engines::EngineMaker (*open_device)(int gpu, const data::Dataset& data, int trainers);
};

/// The name under which the module exports its TorchModule.
inline constexpr const char* kTorchModuleSymbol = "qrace_torch_module";

}  // namespace qrace::libtorch
