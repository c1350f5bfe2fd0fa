#include "worker/engines/cuda/launches.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace qrace::cuda {
namespace {

/// Long enough to hide a launch's cost, and short enough that a cancelled run soon frees its multiprocessor.
constexpr double kLaunchSeconds = 0.1;
constexpr std::size_t kMostStepsALaunch = 8192;
/// Until a launch has been timed.
constexpr std::size_t kMostFirstSteps = 512;
constexpr double kFirstSecondsACycle = 2e-9;
constexpr std::size_t kAlignment = 256;
/// Freeing memory waits for every kernel on the card, so a queue starts with enough for most cohorts.
constexpr std::size_t kLeastMemory = 32 << 20;

/// Hands out consecutive parts of a block of device memory.
class Arena {
 public:
  explicit Arena(Address start) : next_(start) {}

  template <class T>
  void place(DevicePointer<T>& pointer, std::size_t count) {
    pointer.address = next_;
    next_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
  }

  Address end() const { return next_; }

 private:
  Address next_;
};

std::vector<InputUnit> input_units(std::span<const nn::Unit> units) {
  std::vector<InputUnit> converted;
  for (const nn::Unit unit : units) converted.push_back({unit.offset, unit.gain()});
  return converted;
}

Run describe(const engines::TrainingPlan& plan) {
  const auto narrow = [](std::size_t count) { return static_cast<int>(count); };
  return {.fit_size = narrow(plan.fit.size()),
          .validation_size = narrow(plan.validate.size()),
          .test_size = narrow(plan.test.size()),
          .batch_size = narrow(std::min(plan.batches.size, plan.fit.size())),
          .epochs = narrow(plan.batches.epochs),
          .patience = narrow(plan.batches.patience),
          .rule = nn::rule_of(plan.optimizer.optimizer),
          .log_offset = plan.initial.architecture.log_offset,
          .noise = plan.noise,
          .inverse_penalty = 1 / plan.initial.scaling.penalty,
          .phase = plan.batches.epochs > 0 ? Phase::training : Phase::testing,
          .shuffle_state = plan.shuffle.state()};
}

class Launches {
 public:
  Launches(const Kernel& kernel, const Tables& tables, Queue& queue, std::span<const engines::TrainingPlan> plans)
      : kernel_(kernel), graph_(kernel.program.graph()), tables_(tables), stream_(queue.stream) {
    for (const engines::TrainingPlan& plan : plans) {
      const std::size_t steps = plan.batches.epochs * plan.batches.count(plan.fit.size());
      members_.push_back({members_.size(), &plan, nn::Stepper(plan.optimizer, steps), steps, describe(plan)});
    }
    if (const std::size_t bytes = lay_out(0); bytes > queue.memory.size()) {
      try {
        queue.memory.reserve(std::max(kLeastMemory, std::bit_ceil(bytes)));
      } catch (const std::bad_alloc&) {
        queue.memory.reserve(bytes);
      }
    }
    lay_out(queue.memory.address());
    for (const Member& member : members_) upload(*member.plan, member.run);
    const int pass = graph_.tiles * kTile;
    const double cycles = kernel.program.cycles_an_event() * round_up(members_.front().run.batch_size, pass);
    seconds_a_step_ = std::max(kFirstSecondsACycle * cycles, kLaunchSeconds / kMostFirstSteps);
  }

  void run(const engines::Supervisor& supervisor) {
    const auto is_over = [&](const Member& member) {
      return has_ended(member.run) || !supervisor.wanted(member.position);
    };
    for (std::erase_if(members_, is_over); !members_.empty(); std::erase_if(members_, is_over)) {
      launch();
      for (const Member& member : members_) {
        supervisor.set_seconds(member.position, 1e-9 * static_cast<double>(member.run.nanoseconds));
        if (has_ended(member.run) && supervisor.wanted(member.position))
          supervisor.finish(member.position, download(*member.plan, member.run));
      }
    }
  }

 private:
  struct Member {
    std::size_t position;  ///< Among the plans.
    const engines::TrainingPlan* plan;
    nn::Stepper stepper;
    std::size_t steps_left;
    Run run;
  };

  static bool has_ended(const Run& run) { return run.phase == Phase::finished || run.phase == Phase::diverged; }

  /// Returns the end of the memory that it uses.
  Address lay_out(Address start) {
    Arena arena(start);
    std::size_t steps = 0;
    for (Member& member : members_) {
      Run& run = member.run;
      const nn::Scaling& scaling = member.plan->initial.scaling;
      arena.place(run.workspace, graph_.workspace_floats);
      arena.place(run.order, run.fit_size);
      arena.place(run.validation, run.validation_size);
      arena.place(run.test, run.test_size);
      arena.place(run.cell_units, scaling.cells.size());
      arena.place(run.extra_units, scaling.extras.size());
      arena.place(run.output_units, graph_.outputs);
      arena.place(run.curve, run.epochs);
      arena.place(run.predictions, member.plan->test.size() * graph_.outputs);
      steps += std::min(member.steps_left, kMostStepsALaunch);
    }
    arena.place(runs_, members_.size());
    arena.place(steps_, steps);
    return arena.end();
  }

  void upload(const engines::TrainingPlan& plan, const Run& run) const {
    const nn::Scaling& scaling = plan.initial.scaling;
    std::vector<OutputUnit> output_units;
    output_units.reserve(scaling.outputs.size());
    for (const nn::Unit unit : scaling.outputs) output_units.push_back({unit.offset, unit.size});
    stream_.upload(run.workspace.address, kernel_.program.pack(plan.initial.weights));
    stream_.upload(run.order.address, plan.fit);
    stream_.upload(run.validation.address, plan.validate);
    stream_.upload(run.test.address, plan.test);
    stream_.upload(run.cell_units.address, input_units(scaling.cells));
    stream_.upload(run.extra_units.address, input_units(scaling.extras));
    stream_.upload(run.output_units.address, output_units);
  }

  void launch() {
    const auto most_steps =
        static_cast<std::size_t>(std::clamp<double>(kLaunchSeconds / seconds_a_step_, 1, kMostStepsALaunch));
    std::vector<Run> runs;
    std::vector<nn::Step<float>> steps;
    for (Member& member : members_) {
      const std::size_t count = std::min(member.steps_left, most_steps);
      member.steps_left -= count;
      member.run.steps.address = steps_.address + steps.size() * sizeof(nn::Step<float>);
      member.run.step_count = static_cast<int>(count);
      for (std::size_t i = 0; i < count; ++i) steps.push_back(member.stepper.next());
      runs.push_back(member.run);
    }
    stream_.upload(steps_.address, steps);
    stream_.upload(runs_.address, runs);
    std::array<void*, 2> arguments{&tables_, &runs_};
    check(driver().launch(kernel_.function, runs.size(), 1, 1, kThreads, 1, 1, kernel_.program.shared_bytes(),
                          stream_.handle(), arguments.data(), nullptr),
          "start a kernel");
    stream_.wait();
    stream_.download(runs_.address, runs);

    for (std::size_t i = 0; i < runs.size(); ++i) {
      const auto nanoseconds = static_cast<double>(runs[i].nanoseconds - members_[i].run.nanoseconds);
      if (runs[i].phase == Phase::training) seconds_a_step_ = 1e-9 * nanoseconds / runs[i].step_count;
      members_[i].run = runs[i];
    }
  }

  engines::TrainingResult download(const engines::TrainingPlan& plan, const Run& run) const {
    engines::TrainingResult result{
        .diverged = run.phase == Phase::diverged, .curve = std::vector<float>(run.epoch), .network = plan.initial};
    stream_.download(run.curve.address, result.curve);
    if (result.diverged) return result;
    std::vector<float> values(graph_.parameter_floats);
    stream_.download(run.workspace.address, values);
    kernel_.program.unpack(values, result.network.weights);
    values.resize(plan.test.size() * graph_.outputs);
    stream_.download(run.predictions.address, values);
    result.predictions.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      result.predictions[i] = result.network.prediction(i % graph_.outputs, values[i]);
    return result;
  }

  const Kernel& kernel_;
  const Graph& graph_;
  Tables tables_;
  const Stream& stream_;
  std::vector<Member> members_;
  DevicePointer<Run> runs_;
  DevicePointer<nn::Step<float>> steps_;
  double seconds_a_step_ = 0;
};

}  // namespace

void run_plans(const Kernel& kernel, const Tables& tables, Queue& queue, std::span<const engines::TrainingPlan> plans,
               const engines::Supervisor& supervisor) {
  Launches(kernel, tables, queue, plans).run(supervisor);
}

}  // namespace qrace::cuda
