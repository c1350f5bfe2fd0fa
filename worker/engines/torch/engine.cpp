#include "worker/engines/torch/engine.hpp"

#include <ATen/Parallel.h>

#include <algorithm>
#include <optional>

#include "worker/engines/torch/stack.hpp"

namespace qrace::libtorch {
namespace {

using at::Tensor;

constexpr std::int64_t kStepFields = sizeof(nn::Step<float>) / sizeof(float);
/// A short queue lets a cohort stop soon after it is cancelled, and never fills, which would hold up the other threads.
constexpr std::size_t kMostQueuedBatches = 8;
/// The values of its widest layer that a cohort handles at once when it only predicts.
constexpr std::size_t kSliceValuesOnGpu = 1 << 26;
constexpr std::size_t kSliceValuesOnCpu = 1 << 19;
/// A layer with more values gains no speed from them, and some of CUDA's kernels index with 32 bits.
constexpr std::size_t kMostValuesALayer = 1 << 30;

class TorchCohort final : public host_loop::Cohort {
 public:
  TorchCohort(std::span<const nn::Network> networks, const DeviceDataset& dataset)
      : dataset_(dataset), stack_(networks, dataset) {
    const Footprint needs = footprint(stack_.architecture());
    const std::size_t events = std::min((dataset.on_gpu() ? kSliceValuesOnGpu : kSliceValuesOnCpu) / needs.widest,
                                        dataset.share_of_memory() / 2 / needs.bytes_an_event);
    slice_size_ = std::max<std::size_t>(1, events / networks.size());
  }

  void begin_epoch(const host_loop::Epoch& epoch) override {
    batch_size_ = static_cast<std::int64_t>(epoch.batch_size);
    rule_ = epoch.rule;
    objective_ = epoch.objective;
    if (!epoch.keys.empty()) {
      const std::vector<std::int64_t> keys(epoch.keys.begin(), epoch.keys.end());
      keys_ = dataset_.upload(std::span(keys), at::kLong, stack_.members());
    }
    events_ = dataset_.upload(epoch.events, at::kInt, stack_.members());
    steps_ = dataset_.upload(epoch.steps, at::kFloat, 1).view({-1, stack_.members(), kStepFields});
    dataset_.submit([&] { stack_.penalties().zero_(); });
  }

  void train_batch(std::size_t batch) override {
    if (batch % kMostQueuedBatches == 0) dataset_.wait();
    dataset_.submit([&] {
      const auto number = static_cast<std::int64_t>(batch);
      const auto part = [&](const Tensor& all) {
        return all.defined() ? all.slice(1, number * batch_size_, (number + 1) * batch_size_) : all;
      };
      const Stack::Batch next{part(events_), part(keys_), steps_.select(0, number)};
      if (recorded_ && recorded_->batch.events.sizes() == next.events.sizes()) {
        recorded_->batch.events.copy_(next.events);
        if (next.keys.defined()) recorded_->batch.keys.copy_(next.keys);
        recorded_->batch.steps.copy_(next.steps);
        recorded_->replay();
      } else {
        stack_.train(next, objective_, rule_);
        if (!recorded_) recorded_ = record(next);
      }
    });
  }

  std::vector<double> end_epoch() override { return dataset_.download<double>(stack_.penalties()); }

  std::vector<float> forward(std::span<const std::uint32_t> events) override {
    pass_ = {};
    const Tensor chosen = dataset_.upload(events, at::kInt, stack_.members());
    dataset_.submit([&] { pass_ = stack_.forward(chosen); });
    return dataset_.download<float>(pass_.outputs);
  }

  void descend(std::span<const float> gradient, nn::UpdateRule rule, std::span<const nn::Step<float>> steps) override {
    const Tensor at_outputs = dataset_.upload(gradient, at::kFloat, 1).view(pass_.outputs.sizes());
    const Tensor own_steps = dataset_.upload(steps, at::kFloat, stack_.members());
    dataset_.submit([&] { stack_.descend(pass_, at_outputs, rule, own_steps); });
  }

  std::size_t slice_size() const override { return slice_size_; }

  std::vector<float> weights(std::size_t member) const override {
    Tensor own;
    dataset_.submit([&] { own = stack_.weights(static_cast<std::int64_t>(member)); });
    return dataset_.download<float>(own);
  }

  void keep(std::span<const std::size_t> members) override {
    const Tensor kept = dataset_.upload(members, at::kLong, 1).view({-1});
    recorded_.reset();
    dataset_.submit([&] { stack_.keep(kept); });
  }

 private:
  /// A step on a whole batch, which takes its events, its keys and its Steps from fixed places.
  struct RecordedStep {
    Stack::Batch batch;
    Work replay;
  };

  /// The step sees only copies. So on a CPU too it goes stale as a CUDA graph would, and the tests there can tell.
  RecordedStep record(const Stack::Batch& like) const {
    const Stack::Batch batch{like.events.clone(), like.keys.defined() ? like.keys.clone() : Tensor(),
                             like.steps.clone()};
    return {batch, dataset_.record([stack = stack_, objective = objective_, rule = rule_, batch] {
              stack.train(batch, objective, rule);
            })};
  }

  const DeviceDataset& dataset_;
  Stack stack_;
  std::size_t slice_size_ = 1;
  Pass pass_;  ///< Of the last `forward`.
  std::optional<RecordedStep> recorded_;
  // The epoch under way.
  std::int64_t batch_size_ = 1;
  nn::UpdateRule rule_ = nn::UpdateRule::adam;
  nn::Objective objective_;
  Tensor events_;
  Tensor keys_;
  Tensor steps_;
};

class TorchEngine final : public host_loop::CohortEngine {
 public:
  explicit TorchEngine(std::shared_ptr<const DeviceDataset> dataset)
      : host_loop::CohortEngine(dataset->data()), dataset_(std::move(dataset)) {}

  protocol::Device kind() const override {
    return dataset_->on_gpu() ? protocol::Device::torch_cuda : protocol::Device::torch_cpu;
  }
  bool supports(const nn::Architecture& /*architecture*/) const override { return true; }

  std::size_t room(const nn::Architecture& architecture, std::size_t batch_size) const override {
    const Footprint needs = footprint(architecture);
    // A recorded step has memory of its own, beside that of the steps and the predictions that are not recorded.
    const std::size_t bytes = 2 * (needs.bytes_a_member + batch_size * needs.bytes_an_event);
    return std::max<std::size_t>(
        1, std::min(dataset_->share_of_memory() / bytes, kMostValuesALayer / (batch_size * needs.widest)));
  }

  std::unique_ptr<host_loop::Cohort> make_cohort(std::span<const nn::Network> networks) override {
    // A worker has a trainer on each of its cores. The setting belongs to the calling thread.
    if (at::get_num_threads() != 1) at::set_num_threads(1);
    return std::make_unique<TorchCohort>(networks, *dataset_);
  }

 private:
  std::shared_ptr<const DeviceDataset> dataset_;
};

}  // namespace

std::unique_ptr<host_loop::CohortEngine> make_engine(std::shared_ptr<const DeviceDataset> dataset) {
  return std::make_unique<TorchEngine>(std::move(dataset));
}

}  // namespace qrace::libtorch
