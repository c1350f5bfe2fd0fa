// The whole program with a made-up model family, to test and time everything but the training.
//
// A run sleeps for `seconds`. Its loss is `level` times a log-normal of width `spread`, or it diverges with probability
// `diverging`. With probability `flaky` the machine loses it, whatever its seed. With probability `failing` it fails,
// as does every run on the rank that QRACE_BROKEN_RANK names. The one that QRACE_LOSING_RANK names loses every run.
#include <cmath>
#include <random>

#include "common/clock.hpp"
#include "common/launcher.hpp"
#include "common/node.hpp"
#include "scheduler/cli/program.hpp"
#include "worker/loop/serve.hpp"

namespace qrace {
namespace {

struct Model {
  explicit Model(Settings& settings)
      : level(settings.number("level", kPositive)),
        spread(settings.number("spread", kNonNegative, 0.05)),
        diverging(settings.number("diverging", kNonNegative, 0)),
        failing(settings.has("failing") ? settings.number("failing", kNonNegative) : 0),
        flaky(settings.number("flaky", kNonNegative, 0)),
        seconds(settings.number("seconds", kNonNegative, 0)) {
    settings.text("family");
  }

  double level, spread, diverging, failing, flaky, seconds;
};

bool is_rank(const char* variable) {
  const char* rank = std::getenv(variable);
  return rank && std::to_string(launch_rank()) == rank;
}

class SyntheticTrainer final : public Trainer {
 public:
  void train(std::span<const Job> jobs, Supervisor& supervisor) override {
    for (std::size_t job = 0; job < jobs.size(); ++job) train(jobs, job, supervisor);
  }

 private:
  void train(std::span<const Job> jobs, std::size_t job, Supervisor& supervisor) {
    supervisor.begin(job);
    Settings settings(Json::parse(jobs[job].parameters), "a job");
    const Model model(settings);
    if (chance_.uniform() < model.flaky || is_rank("QRACE_LOSING_RANK"))
      throw MachineError("the made-up machine failed");
    for (const Stopwatch watch; watch.seconds() < model.seconds;) {
      if (!supervisor.wanted(job)) return;
      std::this_thread::sleep_for(Seconds(std::min(0.01, model.seconds - watch.seconds())));
    }
    Random random(jobs[job].seed);
    const double loss = model.level * std::exp(model.spread * random.normal());
    const bool diverges = random.uniform() < model.diverging;
    if (is_rank("QRACE_BROKEN_RANK") || random.uniform() < model.failing) {
      supervisor.finish(job, {.ending = Ending::failed, .note = "the made-up trainer crashed"});
    } else {
      supervisor.finish(job, {.loss = diverges ? std::nan("") : loss});
    }
  }

  Random chance_{std::random_device{}()};
};

Equipment equip(const Setup& setup, const Node& node) {
  Equipment equipment{
      .ready = {.backend = "synthetic", .placement = node.seat.host, .cohort_size = std::max(1U, setup.cohort_size)}};
  while (equipment.trainers.size() < std::max(1U, setup.trainers)) {
    equipment.trainers.push_back(std::make_unique<SyntheticTrainer>());
  }
  return equipment;
}

CandidateTraits read_candidate(Settings& settings) {
  const Model model(settings);
  return {.cohort_key = std::to_string(model.spread)};
}

}  // namespace
}  // namespace qrace

int main(int argc, char** argv) {
  using namespace qrace;
  Workshop workshop;
  workshop.read_data = [](Settings*, const std::filesystem::path&) { return read_candidate; };
  workshop.check_data = [](const Study&) { return 0; };
  workshop.serve = [](Channel& channel, Node& node) {
    return serve(channel, [&](const Setup& setup) { return equip(setup, node); });
  };
  return run_program(std::vector<std::string>(argv + 1, argv + argc), workshop);
}
