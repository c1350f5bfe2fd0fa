// The whole program with a made-up model family, to test and time everything but the training.
//
// A run sleeps for `seconds`. Its loss is `level` times a log-normal of width `spread`, or it diverges with probability
// `diverging`. With probability `flaky` the machine loses it, whatever its seed. With probability `failing` it fails,
// as does every run on the rank that QRACE_BROKEN_RANK names. The one that QRACE_LOSING_RANK names loses every run.
#include <cmath>
#include <random>

#include "common/base/clock.hpp"
#include "common/platform/launcher.hpp"
#include "common/platform/node.hpp"
#include "scheduler/cli/program.hpp"
#include "worker/runtime/serve.hpp"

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
  return rank && std::to_string(platform::launch_rank()) == rank;
}

class SyntheticTrainer final : public protocol::Trainer {
 public:
  void train(std::span<const protocol::Job> jobs, protocol::Supervisor& supervisor) override {
    for (std::size_t job = 0; job < jobs.size(); ++job) train(jobs, job, supervisor);
  }

 private:
  void train(std::span<const protocol::Job> jobs, std::size_t job, protocol::Supervisor& supervisor) {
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
      supervisor.finish(job, {.ending = protocol::Ending::failed, .note = "the made-up trainer crashed"});
    } else {
      supervisor.finish(job, {.loss = diverges ? std::nan("") : loss});
    }
  }

  Random chance_{std::random_device{}()};
};

runtime::WorkerSetup set_up_worker(const protocol::Setup& setup, const platform::Node& node) {
  runtime::WorkerSetup worker{.ready = {.backend = "synthetic",
                                        .placement = node.placement.host,
                                        .cohort_size = std::max(1U, setup.cohort_size)}};
  while (worker.trainers.size() < std::max(1U, setup.trainers)) {
    worker.trainers.push_back(std::make_unique<SyntheticTrainer>());
  }
  return worker;
}

study::CandidateTraits read_candidate(Settings& settings) {
  const Model model(settings);
  return {.cohort_key = std::to_string(model.spread)};
}

}  // namespace
}  // namespace qrace

int main(int argc, char** argv) {
  using namespace qrace;
  protocol::WorkerApi api;
  api.read_data = [](Settings*, const std::filesystem::path&) { return read_candidate; };
  api.check_data = [](const study::Study&) { return 0; };
  api.serve = [](protocol::Channel& channel, platform::Node& node) {
    return runtime::serve(channel, [&](const protocol::Setup& setup) { return set_up_worker(setup, node); });
  };
  return run_program(std::vector<std::string>(argv + 1, argv + argc), api);
}
