#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/abs.h>
#include <ATen/ops/exp.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/log1p.h>
#include <ATen/ops/sign.h>
#include <ATen/ops/sqrt.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/api/include/torch/version.h>

#include <algorithm>

#include "common/error.hpp"
#include "worker/network/loss.hpp"
#include "worker/torch/layers.hpp"
#include "worker/torch/module.hpp"

namespace qrace::stacked {
namespace {

using at::Tensor;

constexpr std::size_t kGpuCohort = 256;
/// The values of its widest layer that a cohort handles at once when it only predicts.
constexpr std::size_t kSliceValuesOnGpu = 1 << 27;
constexpr std::size_t kSliceValuesOnCpu = 1 << 19;

constexpr std::int64_t kStepFields = sizeof(Step<float>) / sizeof(float);

/// Runs `work` without autograd's bookkeeping. Our shapes are checked, so an error from LibTorch is the machine's.
template <class Work>
auto with_libtorch(const Work& work) {
  try {
    const c10::InferenceMode no_autograd;
    return work();
  } catch (const c10::Error& error) {
    throw MachineError("LibTorch failed: {}", error.what_without_backtrace());
  }
}

template <class Number>
std::vector<Number> download(const Tensor& tensor) {
  const Tensor host = tensor.cpu().contiguous();
  return {host.data_ptr<Number>(), host.data_ptr<Number>() + host.numel()};
}

/// Keeps the data on its device. Each array goes there when a cohort first needs it.
class TorchEngine final : public Engine {
 public:
  TorchEngine(const Dataset& data, at::Device device) : Engine(data), device_(device) {}

  // On a CPU, stacking gains little, and would make an instance's rounding depend on the size of its cohort.
  std::size_t capacity() const override { return on_gpu() ? kGpuCohort : 1; }
  std::unique_ptr<Cohort> enlist(std::span<const Network> networks) override;

  bool on_gpu() const { return device_.is_cuda(); }

  /// `rows` rows on the device. On a CPU this is a view, unless `copies`.
  template <class Item>
  Tensor upload(std::span<const Item> items, at::ScalarType type, std::size_t rows, bool copies = true) const {
    const auto columns = static_cast<std::int64_t>(items.size_bytes() / at::elementSize(type) / rows);
    const Tensor host =
        at::from_blob(const_cast<Item*>(items.data()), {static_cast<std::int64_t>(rows), columns}, type);
    return host.to(device_, type, false, copies);
  }

  const Tensor& cells() { return resident(cells_, data().cells); }
  const Tensor& targets() { return resident(targets_, data().targets); }
  const Tensor& event_weights() { return resident(event_weights_, data().weights); }

  const Tensor& extra_table() {
    if (extra_table_.defined()) return extra_table_;
    std::vector<float> table;
    for (std::uint32_t event = 0; event < count_events(data()); ++event) {
      std::ranges::copy(extras().of(event), std::back_inserter(table));
    }
    return extra_table_ = upload<float>(table, at::kFloat, count_events(data()));
  }

 private:
  const Tensor& resident(Tensor& tensor, std::span<const float> values) const {
    if (!tensor.defined()) tensor = upload(values, at::kFloat, count_events(data()), false);
    return tensor;
  }

  at::Device device_;
  Tensor cells_;
  Tensor targets_;
  Tensor event_weights_;
  Tensor extra_table_;
};

/// The rows of `table` for `events`, as [member][event][column].
Tensor gather(const Tensor& table, const Tensor& events) {
  return table.index_select(0, events.reshape({-1})).view({events.size(0), events.size(1), -1});
}

/// `units` is [member][1][column][offset, size].
Tensor offsets(const Tensor& units) { return units.select(3, 0); }
Tensor sizes(const Tensor& units) { return units.select(3, 1); }
Tensor scaled(const Tensor& values, const Tensor& units) {
  return (values - offsets(units)) * sizes(units).reciprocal();
}

Penalty<Tensor> cross_entropy(const Tensor& logits, const Tensor& labels) {
  const Tensor classes = labels.to(at::kLong);
  const Tensor logarithms = logits.log_softmax(2);
  return {-logarithms.gather(2, classes), logarithms.exp() - logits.new_zeros(logits.sizes()).scatter_(2, classes, 1)};
}

class TorchCohort final : public Cohort {
 public:
  TorchCohort(std::span<const Network> networks, TorchEngine& engine)
      : engine_(engine), architecture_(networks.front().architecture) {
    const auto stack = [&](auto part, at::ScalarType type) {
      decltype(part(networks.front())) all;
      for (const Network& network : networks) std::ranges::copy(part(network), std::back_inserter(all));
      return engine.upload(std::span(std::as_const(all)), type, networks.size());
    };
    const auto stack_units = [&](std::vector<Unit> Scaling::* units) {
      const Tensor rows = stack([&](const Network& network) { return network.scaling.*units; }, at::kFloat);
      return rows.view({rows.size(0), 1, rows.size(1) / 2, 2});
    };
    const Tensor weights = stack([](const Network& network) { return network.weights; }, at::kFloat);
    parameters_ = {weights, weights.new_zeros(weights.sizes()), weights.new_zeros(weights.sizes())};
    cell_units_ = stack_units(&Scaling::cells);
    extra_units_ = stack_units(&Scaling::extras);
    output_units_ = stack_units(&Scaling::outputs).to(at::kDouble);
    typical_penalties_ =
        stack([](const Network& network) { return std::vector{network.scaling.penalty}; }, at::kDouble).unsqueeze(2);
  }

  void begin_epoch(const Epoch& epoch) override {
    with_libtorch([&] {
      batch_size_ = static_cast<std::int64_t>(epoch.batch_size);
      rule_ = epoch.rule;
      events_ = engine_.upload(epoch.events, at::kInt, members());
      steps_ = engine_.upload(epoch.steps, at::kFloat, 1).view({-1, members(), kStepFields});
      sums_ = typical_penalties_.new_zeros(typical_penalties_.sizes());
    });
  }

  void train_batch(std::size_t batch) override {
    with_libtorch([&] {
      const auto number = static_cast<std::int64_t>(batch);
      const Tensor events = events_.slice(1, number * batch_size_, (number + 1) * batch_size_);
      step(loss_gradient(run_forward(events), events), rule_, steps_.select(0, number));
    });
  }

  std::vector<double> end_epoch() override {
    return with_libtorch([&] { return download<double>(sums_); });
  }

  std::vector<float> forward(std::span<const std::uint32_t> events) override {
    return with_libtorch([&] { return download<float>(run_forward(engine_.upload(events, at::kInt, members()))); });
  }

  void descend(std::span<const float> gradient, UpdateRule rule, std::span<const Step<float>> steps) override {
    with_libtorch([&] {
      step(engine_.upload(gradient, at::kFloat, 1).view(traces_.back().out.sizes()), rule,
           engine_.upload(steps, at::kFloat, members()));
    });
  }

  std::size_t slice_size() const override {
    std::size_t widest = architecture_.input.cells();
    for (const Layer& layer : architecture_.layers) {
      const std::size_t patches = layer.units() > 0 ? layer.out.cells() / layer.units() * layer.fan_in() : 0;
      widest = std::max({widest, layer.out.cells(), patches});
    }
    return std::max<std::size_t>(1, (engine_.on_gpu() ? kSliceValuesOnGpu : kSliceValuesOnCpu) / (widest * members()));
  }

  std::vector<float> weights(std::size_t member) const override {
    return with_libtorch(
        [&] { return download<float>(parameters_.weights.select(0, static_cast<std::int64_t>(member))); });
  }

  void keep(std::span<const std::size_t> members) override {
    with_libtorch([&] {
      const Tensor kept = engine_.upload(members, at::kLong, 1).view({-1});
      for (Tensor* stacked : {&parameters_.weights, &parameters_.trend, &parameters_.square, &cell_units_,
                              &extra_units_, &output_units_, &typical_penalties_}) {
        *stacked = stacked->index_select(0, kept);
      }
    });
  }

 private:
  std::int64_t members() const { return parameters_.weights.size(0); }

  Tensor run_forward(const Tensor& events) {
    const Tensor cells = gather(engine_.cells(), events).view({members(), -1, architecture_.input.channels});
    const bool appends = std::ranges::count(architecture_.layers, Layer::Kind::append, &Layer::kind) > 0;
    traces_ = stacked::forward(architecture_, parameters_.weights,
                               scaled(cells, cell_units_).view({members(), events.size(1), -1}),
                               appends ? scaled(gather(engine_.extra_table(), events), extra_units_) : Tensor());
    return traces_.back().out;
  }

  /// Also adds the penalties to the epoch's sums. They are in the file's units, which may need a double's range.
  Tensor loss_gradient(const Tensor& outputs, const Tensor& events) {
    const Dataset& data = engine_.data();
    const Loss loss = data.layout.loss;
    const Tensor predictions = offsets(output_units_) + sizes(output_units_) * outputs.to(at::kDouble);
    const Tensor targets = gather(engine_.targets(), events).to(at::kDouble);
    auto [value, slope] =
        loss == Loss::cross_entropy ? cross_entropy(predictions, targets) : penalty(loss, predictions, targets);
    if (!data.weights.empty()) {
      const Tensor weight = gather(engine_.event_weights(), events);
      value = value * weight;
      slope = slope * weight;
    }
    const Tensor sum = value.sum({1, 2}, true);
    sums_.add_(sum);
    const auto count = static_cast<double>(events.size(1) * data.layout.targets);
    const Tensor factor = batch_factor<Tensor>(loss, sum / typical_penalties_, count) / typical_penalties_;
    return (slope * sizes(output_units_) * factor).to(at::kFloat);
  }

  void step(const Tensor& gradient, UpdateRule rule, const Tensor& steps) {
    update(rule, steps, backward(architecture_, parameters_.weights, traces_, gradient), parameters_);
  }

  TorchEngine& engine_;
  Architecture architecture_;
  // The first axis of these counts members.
  Parameters parameters_;
  Tensor cell_units_;
  Tensor extra_units_;
  Tensor output_units_;
  Tensor typical_penalties_;
  std::vector<Trace> traces_;
  // The epoch under way.
  std::int64_t batch_size_ = 1;
  UpdateRule rule_ = UpdateRule::adam;
  Tensor events_;
  Tensor steps_;
  Tensor sums_;
};

std::unique_ptr<Cohort> TorchEngine::enlist(std::span<const Network> networks) {
  // A worker has a trainer on each of its cores. The setting belongs to the calling thread.
  if (at::get_num_threads() != 1) at::set_num_threads(1);
  return with_libtorch([&] { return std::make_unique<TorchCohort>(networks, *this); });
}

int count_gpus() { return at::detail::getCUDAHooks().getNumGPUs(); }

std::unique_ptr<Engine> make_engine(const Dataset& data, int gpu) {
  const auto device = gpu == kNoGpu ? at::Device(at::kCPU) : at::Device(at::kCUDA, static_cast<at::DeviceIndex>(gpu));
  return std::make_unique<TorchEngine>(data, device);
}

}  // namespace
}  // namespace qrace::stacked

extern "C" const qrace::TorchModule qrace_torch_module{"LibTorch " TORCH_VERSION, qrace::stacked::count_gpus,
                                                       qrace::stacked::make_engine};
