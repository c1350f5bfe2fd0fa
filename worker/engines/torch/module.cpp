#include "worker/engines/torch/module.hpp"

#include <torch/csrc/api/include/torch/version.h>

#include "common/base/error.hpp"
#include "worker/data/memory_limit.hpp"
#include "worker/engines/torch/engine.hpp"

namespace qrace::libtorch {
namespace {

/// Each needs a stream of its own. LibTorch has 32, and the thread that loads the data takes one.
constexpr int kMostTrainersOnGpu = 31;

/// It has no queue: an operator is done when it returns.
class Cpu final : public Processor {
 public:
  c10::Device device() const override { return c10::kCPU; }
  std::size_t usable_bytes() override { return limit_; }
  void submit(const Work& work) override { work(); }
  void wait() override {}
  Work record(Work step) override { return step; }

 private:
  std::size_t limit_ = data::memory_limit();
};

engines::EngineMaker open_device(int gpu, const data::Dataset& data, int trainers) {
  if (gpu != kNoGpu && trainers > kMostTrainersOnGpu) {
    throw InputError("--trainers is {}, and a GPU takes at most {}; raise --cohort instead", trainers,
                     kMostTrainersOnGpu);
  }
  std::unique_ptr<Processor> processor;
  with_libtorch([&] { processor = gpu == kNoGpu ? std::make_unique<Cpu>() : make_gpu(gpu); });
  const auto dataset = std::make_shared<const DeviceDataset>(std::move(processor), data, trainers);
  return [dataset] { return make_engine(dataset); };
}

}  // namespace
}  // namespace qrace::libtorch

extern "C" const qrace::libtorch::TorchModule qrace_torch_module{
    "LibTorch " TORCH_VERSION, qrace::libtorch::count_gpus, qrace::libtorch::forbid_tf32, qrace::libtorch::open_device};
