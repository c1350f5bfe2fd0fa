#include "worker/loop/equip.hpp"

#include <algorithm>
#include <map>

#include "common/text.hpp"
#include "worker/data/load.hpp"
#include "worker/families.hpp"
#include "worker/network/backend.hpp"

namespace qrace {
namespace {

/// CUDA has eight hardware queues unless told otherwise. Neither number has been tuned on a GPU.
constexpr int kGpuTrainers = 8;
constexpr int kGpuCohort = 64;

/// What the trainers refer to.
struct Stock {
  LoadedData data;
  Workplace workplace;
};

/// Hands each cohort to its family's trainer.
class MixedTrainer final : public Trainer {
 public:
  MixedTrainer(std::span<const std::string> families, const Workplace& workplace) {
    for (const auto& name : families) trainers_[name] = find_family(name).make_trainer(workplace);
  }

  void train(std::span<const Job> jobs, Supervisor& supervisor) override {
    trainers_.at(Json::parse(jobs.front().parameters).at("family"))->train(jobs, supervisor);
  }

 private:
  std::map<std::string, std::unique_ptr<Trainer>> trainers_;
};

std::string describe_placement(const Seat& seat, const Backend& backend, std::size_t trainers,
                               std::size_t cohort_size) {
  return fmt::format("{}, worker {} there, {} of {}, {}{} on {} ({})", seat.host, seat.index,
                     counted(seat.cores, "core"), seat.affinity, counted(trainers, "trainer"),
                     cohort_size > 1 ? fmt::format(" of up to {} runs", cohort_size) : "", backend.kind,
                     backend.detail);
}

}  // namespace

Equipment equip(const Setup& setup, Node& node) {
  const auto stock = std::make_shared<Stock>();
  Equipment equipment{stock};
  auto& workplace = stock->workplace;
  // First, because the node's workers do this together, and none may have left on an error of its own.
  if (const auto data = Json::parse(setup.data); !data.is_null()) {
    stock->data = load_data(read_data_spec(data), setup.study_directory, setup.seed, node.memory);
    workplace.data = &stock->data.dataset;
    equipment.ready.data_fingerprint = fmt::format("{:016x}", stock->data.fingerprint);
  }

  // A study of commands alone uses none of our engines, and so runs on any build whatever the device.
  const auto is_built_in = [](const std::string& name) { return find_family(name).train_model != nullptr; };
  const bool any_built_in = std::ranges::any_of(setup.families, is_built_in);
  const bool all_built_in = std::ranges::all_of(setup.families, is_built_in);
  const auto backend = choose_backend(any_built_in ? setup.device : Device::cpu, node.seat.index);
  const bool on_gpu = backend.device == Device::cuda;
  // A command may use all that its worker has.
  const int usual_trainers = !all_built_in ? 1 : on_gpu ? kGpuTrainers : node.seat.cores;
  const int trainers = setup.trainers > 0 ? static_cast<int>(setup.trainers) : usual_trainers;
  if (all_built_in) equipment.ready.cohort_size = setup.cohort_size > 0 ? setup.cohort_size : on_gpu ? kGpuCohort : 1;
  if (any_built_in) workplace.make_engine = open_device(backend, *workplace.data, trainers);
  workplace.worker_on_node = node.seat.index;
  workplace.cores = std::max(1, node.seat.cores / trainers);
  workplace.study_directory = setup.study_directory;
  workplace.output_directory = setup.output_directory;
  for (int i = 0; i < trainers; ++i) {
    equipment.trainers.push_back(std::make_unique<MixedTrainer>(setup.families, workplace));
  }

  equipment.ready.backend = backend.kind;
  equipment.ready.placement = describe_placement(node.seat, backend, trainers, equipment.ready.cohort_size);
  if (any_built_in && !backend.advice.empty()) equipment.ready.placement += "; " + backend.advice;
  return equipment;
}

}  // namespace qrace
