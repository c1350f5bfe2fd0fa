#include <ATen/Context.h>
#include <ATen/cuda/CUDAGraph.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <mutex>
#include <optional>

#include "common/base/clock.hpp"
#include "worker/engines/torch/processor.hpp"

namespace qrace::libtorch {
namespace {

/// Threads take turns at CUDA. LibTorch allows one capture at a time, and a capture fails if another thread frees
/// memory or replays a graph meanwhile. A turn only queues kernels, so the GPU still works for all threads at once.
std::recursive_mutex turn;

struct Memory {
  std::size_t free = 0;  ///< As the driver sees it.
  std::size_t allocated = 0;
  std::size_t reserved = 0;  ///< By LibTorch: what is allocated, and its cache.
};

/// The kernels of one step, as a CUDA graph.
class Recording {
 public:
  explicit Recording(Work step) : step_(std::move(step)), graph_(std::in_place) {
    graph_->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
    try {
      step_();
    } catch (...) {
      // A stream that is left capturing is of no more use. Ending a broken capture fails too, and that error must not
      // hide the first, which may be a lack of memory.
      try {
        graph_->capture_end();
      } catch (const c10::Error&) {
        static_cast<void>(cudaGetLastError());
      }
      throw;
    }
    graph_->capture_end();
  }

  ~Recording() {
    const std::lock_guard lock(turn);
    graph_.reset();
  }

  void replay() { graph_->replay(); }

 private:
  Work step_;  ///< Keeps the tensors alive.
  std::optional<at::cuda::CUDAGraph> graph_;
};

class Gpu final : public Processor {
 public:
  explicit Gpu(int number) : number_(static_cast<c10::DeviceIndex>(number)) {
    // A first tensor makes LibTorch set CUDA up, which its streams and its allocator's figures need.
    at::empty({1}, device());
  }

  c10::Device device() const override { return {c10::kCUDA, number_}; }

  std::size_t usable_bytes() override {
    Memory now;
    submit([&] { now = memory(); });
    return now.free + now.reserved;
  }

  void submit(const Work& work) override {
    const std::lock_guard lock(turn);
    const c10::cuda::CUDAStreamGuard on_own_stream(stream());
    work();
  }

  /// CUDA's own wait would spin on a core, and a worker may have fewer cores than trainers.
  void wait() override {
    bool idle = false;
    for (Backoff backoff; submit([&] { idle = stream().query(); }), !idle;) backoff.sleep(kLongestPause);
  }

  Work record(Work step) override {
    // A capture can neither use the cache nor empty it, and the memory of earlier graphs ends up there.
    if (const Memory now = memory(); now.reserved - now.allocated > now.free) {
      c10::cuda::CUDACachingAllocator::emptyCache();
    }
    return [recording = std::make_shared<Recording>(std::move(step))] { recording->replay(); };
  }

 private:
  static constexpr double kLongestPause = 2e-4;

  /// A process uses one GPU. LibTorch deals its 32 streams round, so that many threads get one each.
  c10::cuda::CUDAStream stream() const {
    thread_local const auto own = c10::cuda::getStreamFromPool(false, number_);
    return own;
  }

  Memory memory() const {
    std::size_t free = 0;
    std::size_t total = 0;
    C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    // The first of each is the sum over all pools.
    const auto figures = c10::cuda::CUDACachingAllocator::getDeviceStats(number_);
    return {free, static_cast<std::size_t>(figures.allocated_bytes[0].current),
            static_cast<std::size_t>(figures.reserved_bytes[0].current)};
  }

  c10::DeviceIndex number_;
};

}  // namespace

int count_gpus() { return c10::cuda::device_count(); }

void forbid_tf32() {
  at::globalContext().setAllowTF32CuBLAS(false);
  at::globalContext().setAllowTF32CuDNN(false);
  // Some versions read the environment at the first question, and keep the answer.
  static_cast<void>(at::globalContext().allowTF32CuBLAS());
}

std::unique_ptr<Processor> make_gpu(int gpu) { return std::make_unique<Gpu>(gpu); }

}  // namespace qrace::libtorch
