#pragma once

#include <condition_variable>
#include <mutex>
#include <unordered_map>

#include "worker/engines/cuda/compiler.hpp"
#include "worker/engines/cuda/program.hpp"
#include "worker/engines/cuda/resources.hpp"
#include "worker/engines/engine.hpp"

namespace qrace::cuda {

/// A program on the card.
struct Kernel {
  Program program;
  OwnedHandle module{nullptr, driver().unload_module};
  Handle function = nullptr;
};

/// The kernels of a worker, for one layout of data. Its trainers share them, and compile them side by side.
class KernelStore {
 public:
  KernelStore(const Card& card, const data::DataLayout& layout);

  /// Null if the kernel cannot train it.
  std::shared_ptr<const Program> program(const nn::Architecture& architecture);

  /// Waits for a free core or for another thread's compilation. Null once `go_on` says no meanwhile.
  std::shared_ptr<const Kernel> kernel(const nn::Architecture& architecture, data::Loss loss,
                                       const engines::GoOn& go_on);

 private:
  struct Entry {
    nn::Architecture architecture;
    data::Loss loss;
    std::optional<Kernel> kernel;  ///< Nothing if it is not supported.
    bool is_loading = false;
    bool is_loaded = false;
  };

  std::shared_ptr<Entry> find(const nn::Architecture& architecture, data::Loss loss);
  void load(Kernel& kernel) const;

  const Card& card_;
  data::DataLayout layout_;
  Compiler compiler_;

  std::mutex mutex_;  // Guards all below, and the entries' flags.
  std::condition_variable load_ended_;
  std::unordered_multimap<std::string, std::shared_ptr<Entry>> entries_;  ///< By the architecture's text.
  int free_cores_;
};

}  // namespace qrace::cuda
