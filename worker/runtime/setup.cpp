#include "worker/runtime/setup.hpp"

#include <algorithm>
#include <map>

#include "common/base/text.hpp"
#include "worker/data/load.hpp"
#include "worker/engines/devices/backend.hpp"
#include "worker/families/registry.hpp"
#include "worker/families/shared_events.hpp"
#include "worker/metrics/summary.hpp"

namespace qrace::runtime {
namespace {

/// What the trainers refer to.
struct SharedState {
  data::LoadedData data;
  std::shared_ptr<families::SharedEvents> events;
  families::TrainerContext context;
};

/// Hands each cohort to its family's trainer.
class MixedTrainer final : public protocol::Trainer {
 public:
  MixedTrainer(std::span<const std::string> families, const families::TrainerContext& context) {
    for (const auto& name : families) trainers_[name] = families::find_family(name).make_trainer(context);
  }

  void train(std::span<const protocol::Job> jobs, protocol::Supervisor& supervisor) override {
    trainers_.at(Json::parse(jobs.front().parameters).at("family"))->train(jobs, supervisor);
  }

 private:
  std::map<std::string, std::unique_ptr<protocol::Trainer>> trainers_;
};

std::string describe_placement(const platform::Placement& placement, const devices::Backend& backend,
                               std::size_t trainers, std::size_t cohort_size) {
  return fmt::format("{}, worker {} there, {} of {}, {}{} on {} ({})", placement.host, placement.index,
                     counted(placement.cores, "core"), placement.affinity, counted(trainers, "trainer"),
                     cohort_size > 1 ? fmt::format(" of up to {} runs", cohort_size) : "", backend.kind,
                     backend.detail);
}

}  // namespace

WorkerSetup set_up_worker(const protocol::Setup& setup, platform::Node& node) {
  const auto shared = std::make_shared<SharedState>();
  WorkerSetup worker{shared};
  auto& context = shared->context;
  // First, because the node's workers do this together, and none may have left on an error of its own.
  if (const auto data = Json::parse(setup.data); !data.is_null()) {
    const auto spec = data::read_data_spec(data);
    shared->data = data::load_data(spec, setup.study_directory, setup.seed, node.memory);
    context.data = &shared->data.dataset;
    if (std::ranges::find(setup.families, "command") != setup.families.end()) {
      shared->events = families::SharedEvents::of(shared->data.dataset);
      shared->events->share_with_node(node.memory);
    }
    worker.ready.data_fingerprint = fmt::format("{:016x}", shared->data.fingerprint);
    if (node.placement.index == 0) worker.ready.data_summary = json_text(metrics::summarise_data(shared->data, spec));
  }

  // A study of commands alone uses none of our engines, and so runs on any build whatever the device.
  const auto is_built_in = [](const std::string& name) { return families::find_family(name).train_model != nullptr; };
  const bool any_built_in = std::ranges::any_of(setup.families, is_built_in);
  const bool all_built_in = std::ranges::all_of(setup.families, is_built_in);
  const auto backend =
      devices::choose_backend(any_built_in ? setup.device : protocol::Device::cpu, node.placement.index);
  // A command may use all that its worker has.
  const auto [trainers, cohort_size, slots, most_runs] =
      all_built_in ? devices::capacity_of(backend, node.placement.cores, setup.trainers, setup.cohort_size)
                   : devices::capacity_of(backend, 1, std::max(1U, setup.trainers), 1);
  worker.ready.cohort_size = cohort_size;
  worker.ready.slots = slots;
  worker.ready.most_runs = most_runs;
  if (is_gpu(backend.device)) context.device_clock = std::make_shared<families::SharedClock>();
  if (any_built_in) context.engines = devices::open_device(backend, *context.data, trainers);
  context.worker_on_node = node.placement.index;
  context.cores = std::max(1, node.placement.cores / trainers);
  context.study_directory = setup.study_directory;
  context.output_directory = setup.output_directory;
  context.maximize = setup.maximize;
  for (int i = 0; i < trainers; ++i) {
    worker.trainers.push_back(std::make_unique<MixedTrainer>(setup.families, context));
  }

  worker.ready.backend = backend.kind;
  worker.ready.placement = describe_placement(node.placement, backend, trainers, worker.ready.cohort_size);
  if (any_built_in && !backend.advice.empty()) worker.ready.placement += "; " + backend.advice;
  return worker;
}

}  // namespace qrace::runtime
