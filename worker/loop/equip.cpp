#include "worker/loop/equip.hpp"

#include <algorithm>
#include <map>

#include "common/text.hpp"
#include "worker/data/load.hpp"
#include "worker/families.hpp"
#include "worker/network/backend.hpp"

namespace qrace {
namespace {

/// What the trainers refer to.
struct Stock {
  LoadedData data;
  Workplace workplace;
};

/// The supervisor of some of another's jobs.
class Deputy final : public Supervisor {
 public:
  explicit Deputy(Supervisor& chief) : chief_(chief) {}

  void add(const Job& job, std::size_t position) {
    jobs_.push_back(job);
    positions_.push_back(position);
  }
  std::span<const Job> jobs() const { return jobs_; }

  void begin(std::size_t job) override { chief_.begin(positions_[job]); }
  bool wanted(std::size_t job) override { return chief_.wanted(positions_[job]); }
  void finish(std::size_t job, Outcome outcome) override { chief_.finish(positions_[job], std::move(outcome)); }

 private:
  Supervisor& chief_;
  std::vector<Job> jobs_;
  std::vector<std::size_t> positions_;
};

/// Hands each job to its family's trainer.
class MixedTrainer final : public Trainer {
 public:
  MixedTrainer(std::span<const std::string> families, const Workplace& workplace) {
    for (const auto& name : families) trainers_[name] = find_family(name).make_trainer(workplace);
  }

  /// The least of them, so that no job waits behind another family's while a worker idles.
  std::size_t capacity() const override {
    std::size_t least = std::numeric_limits<std::size_t>::max();
    for (const auto& [name, trainer] : trainers_) least = std::min(least, trainer->capacity());
    return least;
  }

  void train(std::span<const Job> jobs, Supervisor& supervisor) override {
    std::map<std::string, Deputy> deputies;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      deputies.try_emplace(Json::parse(jobs[i].parameters).at("family"), supervisor).first->second.add(jobs[i], i);
    }
    for (auto& [family, deputy] : deputies) trainers_.at(family)->train(deputy.jobs(), deputy);
  }

 private:
  std::map<std::string, std::unique_ptr<Trainer>> trainers_;
};

std::string describe_placement(const Seat& seat, const Backend& backend, std::size_t trainers) {
  return fmt::format("{}, worker {} there, {} of {}, {} on {} ({})", seat.host, seat.index, counted(seat.cores, "core"),
                     seat.affinity, counted(trainers, "trainer"), backend.kind, backend.detail);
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
  const auto is_built_in = [](const std::string& name) { return find_family(name).keeps_to_one_core; };
  const auto backend = choose_backend(std::ranges::any_of(setup.families, is_built_in) ? setup.device : Device::cpu);
  const bool one_a_core = backend.device != Device::cuda && std::ranges::all_of(setup.families, is_built_in);
  const int trainers = setup.trainers > 0 ? static_cast<int>(setup.trainers) : one_a_core ? node.seat.cores : 1;
  workplace.device = backend.device;
  workplace.worker_on_node = node.seat.index;
  workplace.cores = std::max(1, node.seat.cores / trainers);
  workplace.study_directory = setup.study_directory;
  workplace.output_directory = setup.output_directory;
  for (int i = 0; i < trainers; ++i) {
    equipment.trainers.push_back(std::make_unique<MixedTrainer>(setup.families, workplace));
  }

  equipment.ready.backend = backend.kind;
  equipment.ready.placement = describe_placement(node.seat, backend, trainers);
  if (one_a_core && !backend.advice.empty()) equipment.ready.placement += "; " + backend.advice;
  return equipment;
}

}  // namespace qrace
