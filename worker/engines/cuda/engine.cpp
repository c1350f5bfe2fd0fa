#include "worker/engines/cuda/engine.hpp"

#include <algorithm>
#include <array>

#include "common/base/error.hpp"
#include "worker/engines/cuda/launches.hpp"

namespace qrace::cuda {
namespace {

/// The kernel counts events in ints, a few batches past the end.
constexpr std::size_t kMostEvents = 1 << 29;
/// A queue's memory is up to twice what it uses, and LibTorch may need some too.
constexpr double kShareForRuns = 0.4;
constexpr std::size_t kFewestEventsABlock = 256;

/// What a worker's engines share.
class Device {
 public:
  Device(const Card& own_card, const data::Dataset& own_data, int trainers)
      : card(own_card), data(own_data), kernels(card, data.layout) {
    card.make_current();
    const Stream stream;
    const auto place = [&](DeviceMemory& memory, std::span<const float> values) {
      memory.reserve(values.size_bytes());
      stream.upload(memory.address(), values);
      return DevicePointer<const float>{memory.address()};
    };
    try {
      tables = {place(memories_[0], data.cells), place(memories_[1], nn::extras_table(data)),
                place(memories_[2], data.targets), place(memories_[3], data.event_weights)};
    } catch (const std::bad_alloc&) {
      throw MachineError("the data do not fit the GPU's free memory; use fewer events, or --device cpu");
    }
    stream.wait();
    std::size_t free = 0, total = 0;
    check(driver().memory_info(&free, &total), "describe itself");
    bytes_a_trainer = static_cast<std::size_t>(kShareForRuns * static_cast<double>(free) / trainers);
  }

  const Card& card;
  const data::Dataset& data;
  KernelStore kernels;
  Tables tables;
  std::size_t bytes_a_trainer = 0;

 private:
  std::array<DeviceMemory, 4> memories_;
};

class FusedEngine final : public engines::Engine {
 public:
  explicit FusedEngine(std::shared_ptr<Device> device) : Engine(device->data), device_(std::move(device)) {}

  ~FusedEngine() override {
    try {
      device_->card.make_current();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a broken context has nothing left to free.
    }
  }

  protocol::Device kind() const override { return protocol::Device::cuda; }

  bool supports(const nn::Architecture& architecture) const override {
    return nn::count_events(data()) <= kMostEvents && device_->kernels.program(architecture) != nullptr;
  }

  std::size_t room(const nn::Architecture& architecture, std::size_t /*batch_size*/) const override {
    const std::size_t floats = device_->kernels.program(architecture)->graph().workspace_floats +
                               data().layout.train_size + data().test.size() * (1 + architecture.outputs());
    return std::max<std::size_t>(1, device_->bytes_a_trainer / (floats * sizeof(float)));
  }

  void train(std::span<const engines::TrainingPlan> plans, const engines::Supervisor& supervisor) override {
    device_->card.make_current();
    for (std::size_t i = 0; i < plans.size(); ++i) supervisor.set_seconds(i, 0);
    const auto any_wanted = [&] {
      for (std::size_t i = 0; i < plans.size(); ++i) {
        if (supervisor.wanted(i)) return true;
      }
      return false;
    };
    const auto kernel = device_->kernels.kernel(plans.front().initial.architecture, plans.front().loss, any_wanted);
    if (!kernel) return;
    if (!queue_) queue_.emplace();
    run_plans(*kernel, device_->tables, *queue_, plans, supervisor);
  }

  /// Each multiprocessor takes a part of the events.
  std::optional<engines::Predictions> predict(const nn::Network& network, engines::Events events,
                                              const engines::GoOn& go_on) override {
    const std::size_t blocks = std::min<std::size_t>(device_->card.multiprocessors, room(network.architecture, 1));
    const std::size_t each = std::max(kFewestEventsABlock, events.size() / blocks + 1),
                      outputs = network.architecture.outputs();
    std::vector<engines::TrainingPlan> plans;
    for (std::size_t first = 0; first < events.size(); first += each) {
      engines::TrainingPlan& plan = plans.emplace_back();
      plan.initial = network;
      plan.test = events.subspan(first, std::min(each, events.size() - first));
      plan.loss = data().layout.loss;
      plan.batches.epochs = 0;
    }
    engines::Predictions predictions(events.size() * outputs);
    std::size_t finished = 0;
    const auto finish = [&](std::size_t i, const engines::TrainingResult& result) {
      std::ranges::copy(result.predictions, &predictions[i * each * outputs]);
      ++finished;
    };
    if (!plans.empty()) train(plans, {[&](std::size_t) { return go_on(); }, finish});
    return finished == plans.size() ? std::optional(std::move(predictions)) : std::nullopt;
  }

 private:
  std::shared_ptr<Device> device_;
  std::optional<Queue> queue_;
};

}  // namespace

engines::EngineMaker open_device(const Card& card, const data::Dataset& data, int trainers) {
  return [device = std::make_shared<Device>(card, data, trainers)] { return std::make_unique<FusedEngine>(device); };
}

}  // namespace qrace::cuda
