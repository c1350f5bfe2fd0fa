#include "worker/engines/cuda/kernel_store.hpp"

#include <exception>

#include "common/base/clock.hpp"
#include "common/platform/node.hpp"

namespace qrace::cuda {
namespace {

/// Each takes some hundreds of kilobytes, here and on the card. One that is dropped comes back from the cache on disk.
constexpr std::size_t kMostKernels = 1024;
constexpr Seconds kLongestWait{0.05};

int count_cores() {
  const cpu_set_t cores = platform::own_affinity();
  return CPU_COUNT(&cores);
}

}  // namespace

KernelStore::KernelStore(const Card& card, const data::DataLayout& layout)
    : card_(card), layout_(layout), compiler_(card), free_cores_(count_cores()) {}

std::shared_ptr<const Program> KernelStore::program(const nn::Architecture& architecture) {
  const auto entry = find(architecture, layout_.loss);
  return entry->kernel ? std::shared_ptr<const Program>(entry, &entry->kernel->program) : nullptr;
}

std::shared_ptr<const Kernel> KernelStore::kernel(const nn::Architecture& architecture, data::Loss loss,
                                                  const engines::GoOn& go_on) {
  const auto entry = find(architecture, loss);
  std::unique_lock lock(mutex_);
  while (!load_ended_.wait_for(lock, kLongestWait,
                               [&] { return entry->is_loaded || (!entry->is_loading && free_cores_ > 0); })) {
    if (!go_on()) return nullptr;
  }
  if (!entry->is_loaded) {
    entry->is_loading = true;
    --free_cores_;
    lock.unlock();
    std::exception_ptr error;
    try {
      load(entry->kernel.value());
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    entry->is_loading = false;
    entry->is_loaded = !error;
    ++free_cores_;
    load_ended_.notify_all();
    if (error) std::rethrow_exception(error);
  }
  return {entry, &*entry->kernel};
}

std::shared_ptr<KernelStore::Entry> KernelStore::find(const nn::Architecture& architecture, data::Loss loss) {
  const std::lock_guard lock(mutex_);
  for (auto [each, end] = entries_.equal_range(architecture.text); each != end; ++each) {
    if (each->second->loss == loss && each->second->architecture == architecture) return each->second;
  }
  if (entries_.size() >= kMostKernels)
    std::erase_if(entries_, [](const auto& each) { return each.second.use_count() == 1; });
  auto entry = std::make_shared<Entry>(Entry{architecture, loss});
  if (auto program = Program::fit(architecture, layout_, loss, card_.shared_bytes))
    entry->kernel = Kernel{std::move(*program)};
  entries_.emplace(architecture.text, entry);
  return entry;
}

void KernelStore::load(Kernel& kernel) const {
  const std::string cubin = compiler_.cubin(kernel.program.source());
  Handle module = nullptr;
  check(driver().load_module(&module, cubin.data()), "load a kernel");
  kernel.module.reset(module);
  check(driver().get_function(&kernel.function, module, kKernelName), "load a kernel");
  check(driver().set_function_attribute(kernel.function, kDynamicSharedBytes, kernel.program.shared_bytes()),
        "give a kernel its shared memory");
}

}  // namespace qrace::cuda
