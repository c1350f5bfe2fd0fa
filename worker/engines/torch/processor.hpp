#pragma once

#include <c10/core/Device.h>

#include <functional>
#include <memory>

namespace qrace::libtorch {

using Work = std::function<void()>;

/// A CPU or a GPU, which several threads share. A GPU has a queue for each thread, and works on them side by side.
class Processor {
 public:
  virtual ~Processor() = default;

  virtual c10::Device device() const = 0;
  /// The memory that tensors may take in all, with what they hold now.
  virtual std::size_t usable_bytes() = 0;

  /// Calls `work`, whose operators join this thread's queue. It may hold up other threads, so it must not wait long.
  virtual void submit(const Work& work) = 0;
  /// Sleeps until this thread's queue is empty.
  virtual void wait() = 0;
  /// Returns a quicker way to repeat `step`, without running it. Both calls belong within `submit`.
  ///
  /// A GPU notes the kernels with their arguments. So `step` must have run once on this thread, must keep its tensors
  /// alive and change them in place, and may neither change anything on the host nor wait for the device.
  virtual Work record(Work step) = 0;
};

// These are in cuda/ or in no_cuda/, of which the build takes one.
int count_gpus();
void forbid_tf32();
std::unique_ptr<Processor> make_gpu(int gpu);

}  // namespace qrace::libtorch
