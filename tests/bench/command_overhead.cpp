// What the command family adds to a run, for a trainer that does nothing. Target: under 1 ms in persistent mode.
#include <benchmark/benchmark.h>

#include "worker/families/command/trainer.hpp"

namespace qrace {
namespace {

struct Checker final : protocol::Supervisor {
  bool wanted(std::size_t /*job*/) override { return true; }
  void finish(std::size_t /*job*/, protocol::Outcome outcome) override {
    if (outcome.loss != 1) throw Error("the trainer failed: {}", outcome.note);
  }
};

constexpr const char* kServer = R"(import json, sys
for line in sys.stdin: print(json.dumps(dict(id=json.loads(line)["id"], loss=1))))";

void run(benchmark::State& state, const std::vector<std::string>& command, bool is_persistent) {
  const families::TrainerContext context{.output_directory =
                                             std::filesystem::temp_directory_path() / "qrace-command-overhead"};
  const auto trainer = command::make_command_trainer(context);
  const protocol::Job job{.parameters = Json{{"command", command}, {"persistent", is_persistent}, {"lr", 0.1}}.dump()};
  Checker checker;
  trainer->train({&job, 1}, checker);
  while (state.KeepRunning()) trainer->train({&job, 1}, checker);
}

BENCHMARK_CAPTURE(run, persistent_python, {"python3", "-c", kServer}, true)->UseRealTime();
BENCHMARK_CAPTURE(run, one_shot_python, {"python3", "-c", "print(1)"}, false)->UseRealTime();
BENCHMARK_CAPTURE(run, one_shot_echo, {"echo", "1"}, false)->UseRealTime();

}  // namespace
}  // namespace qrace

BENCHMARK_MAIN();
