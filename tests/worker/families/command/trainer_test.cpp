#include "worker/families/command/trainer.hpp"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>

#include "common/base/clock.hpp"
#include "worker/families/command/environment.hpp"
#include "worker/families/registry.hpp"

namespace qrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

struct OneRun final : protocol::Supervisor {
  bool wanted(std::size_t /*job*/) override { return is_wanted(); }
  void finish(std::size_t /*job*/, protocol::Outcome given) override { outcome = given; }

  std::function<bool()> is_wanted;
  std::optional<protocol::Outcome> outcome;
};

bool eventually(const std::function<bool()>& condition) {
  for (const Stopwatch watch; watch.seconds() < 20; std::this_thread::sleep_for(Seconds(0.005))) {
    if (condition()) return true;
  }
  return false;
}

Json script(const std::string& text, Json keys = Json::object()) {
  keys.update({{"family", "command"}, {"command", {"sh", "-c", text}}, {"own_randomness", true}});
  return keys;
}

/// `body` runs for each request, with its id in $id.
Json server(const std::string& body, const std::string& end = "") {
  const std::string head = R"(answer() {{ echo "{{\"id\": $id, $1}}"; }}
    while read -r request; do id=${{request#*:}}; id=${{id%%,*}}; )";
  return script(head + body + "; done; " + end, {{"persistent", true}});
}

class CommandTrainer : public testing::Test {
 protected:
  CommandTrainer() { create_directories(folder); }
  ~CommandTrainer() override {
    trainer.reset();
    remove_all(folder);
  }

  std::optional<protocol::Outcome> run(const Json& keys, const std::function<bool()>& is_wanted = [] { return true; }) {
    Settings settings(keys, "[[candidates]]");
    families::candidate_reader(nullptr, folder)(settings);
    settings.reject_unknown();
    const protocol::Job job{
        .run = {0, 3}, .seed = 0xabcdef01'80000007, .parameters = settings.resolved().dump(), .attempt = attempt};
    OneRun supervisor;
    supervisor.is_wanted = is_wanted;
    trainer->train({&job, 1}, supervisor);
    return supervisor.outcome;
  }

  std::vector<int> numbers_in(const std::string& file) const {
    std::ifstream stream(folder / file);
    return {std::istream_iterator<int>(stream), {}};
  }

  bool family_has_started() const { return numbers_in("pids").size() == 4; }

  bool family_is_dead() const {
    return std::ranges::all_of(numbers_in("pids"), [](int pid) {
      std::string line;
      return !std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), line) ||
             line.find(") Z ") != std::string::npos;
    });
  }

  /// A process with three descendants: an ordinary one, one without our environment, and one in its own session.
  const Json family = script(
      "trap '' TERM; echo $$ >> pids; sleep 100 & echo $! >> pids; env -i sleep 100 & echo $! >> pids;"
      "setsid sh -c 'echo $$ >> pids; exec sleep 100' & wait");
  std::filesystem::path folder = std::filesystem::temp_directory_path() / fmt::format("qrace command {}", getpid());
  protocol::Attempt attempt = protocol::Attempt::first;
  families::TrainerContext context{.cores = 3, .study_directory = folder, .output_directory = folder / "runs"};
  std::unique_ptr<protocol::Trainer> trainer = command::make_command_trainer(context);
};

TEST_F(CommandTrainer, TheLastLineIsTheLoss) {
  EXPECT_EQ(run(script("echo 9; printf '50%%\\r {lr}\\r\\n\\n'", {{"lr", 1e-5}}))->loss, 1e-5);
  EXPECT_EQ(run(script("seq 100000 >&2; seq 100000; printf {seed}"))->loss, 7);
  EXPECT_THAT(run(script(R"(echo '{{"loss": 1, "curve": [3, 2]}}')"))->curve, ElementsAre(3, 2));
  EXPECT_EQ(run(script("cat; echo $OMP_NUM_THREADS"))->loss, 3);
}

TEST_F(CommandTrainer, AValueStaysOneWordOfText) {
  const std::string text = "a b; $(exit 1) '{seed}";
  const Json words{"sh", "-c", R"(printf %s "$1" | wc -c)", "sh", "{text}", "{seed}"};
  EXPECT_EQ(run({{"family", "command"}, {"command", words}, {"text", text}})->loss, text.size());
}

TEST_F(CommandTrainer, AFailureKeepsTheEndOfStandardError) {
  const auto crash = *run(script("echo 0.5; seq 10000 >&2; printf 'bad \\377 luck' >&2; exit 3"));
  EXPECT_EQ(crash.ending, protocol::Ending::failed);
  EXPECT_EQ(crash.loss, kInfinity);
  EXPECT_THAT(crash.note, testing::AllOf(HasSubstr("status 3"), testing::EndsWith("10000\nbad \uFFFD luck")));
  EXPECT_LT(crash.note.size(), 3000);
  EXPECT_THAT(run(script("ulimit -c 0; kill -SEGV $$"))->note, HasSubstr("signal 11"));
  for (const std::string loss : {"nan", "NaN", "inf", R"({{"loss": NaN}})"}) {
    EXPECT_EQ(run(script("echo '" + loss + "'"))->ending, protocol::Ending::diverged) << loss;
  }
}

TEST_F(CommandTrainer, ASignalToTheCommandAloneIsAFailure) {
  EXPECT_THAT(run(script("kill -TERM $$"))->note, HasSubstr("signal 15"));
  EXPECT_THAT(run(script("sh -c 'kill -KILL $$'; exit $?"))->note, HasSubstr("when memory runs out"));
}

TEST_F(CommandTrainer, LateOutputIsAwaited) {
  EXPECT_EQ(run(script("(echo 0.01; echo 0.5) | while read -r line; do echo $line; sleep 0.4; done &"))->loss, 0.5);
}

TEST_F(CommandTrainer, AnUnreadableAnswerStopsTheRaceWhenItIsRepeated) {
  const auto keys = script("echo 0.5; echo '[LightGBM] [Warning] No further splits'");
  EXPECT_EQ(run(keys)->ending, protocol::Ending::failed);
  attempt = protocol::Attempt::repeat;
  EXPECT_THAT([&] { run(keys); }, ThrowsMessage<InputError>(HasSubstr("json.dumps")));
}

TEST_F(CommandTrainer, AFloatKeepsItsPoint) {
  EXPECT_EQ(run(script("[ {beta} = 0.0 ] && [ {width} = 16 ]; echo $?", {{"beta", 0.0}, {"width", 16}}))->loss, 0);
}

TEST_F(CommandTrainer, AControlLeavesTheRunsOutputAlone) {
  const auto keys = script("[ ! -e broken ] && echo weights > '{output}/weights' && echo 1");
  run(keys);
  std::ofstream(folder / "broken") << "";
  attempt = protocol::Attempt::control;
  EXPECT_EQ(run(keys)->ending, protocol::Ending::failed);
  const auto candidate = std::filesystem::directory_iterator(folder / "runs")->path();
  EXPECT_TRUE(exists(candidate / "3/weights"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(candidate), {}), 1);
}

TEST_F(CommandTrainer, ACommandThatCannotStartIsBadInput) {
  std::ofstream(folder / "train.sh") << "#!/bin/sh\r\necho 1\r\n";
  const auto start = [&](const char* word) {
    return [=, this] { run({{"family", "command"}, {"command", {word, "{seed}"}}}); };
  };
  EXPECT_THAT(start("no-such-trainer"), ThrowsMessage<InputError>(HasSubstr("not on PATH")));
  EXPECT_THAT(start("train.sh"), ThrowsMessage<InputError>(HasSubstr("./train.sh")));
  EXPECT_THAT(start("./train.sh"), ThrowsMessage<InputError>(HasSubstr("make it executable")));
  permissions(folder / "train.sh", std::filesystem::perms::owner_all);
  EXPECT_THAT(start("./train.sh"), ThrowsMessage<InputError>(HasSubstr("CRLF")));
}

TEST_F(CommandTrainer, MistakesInItsKeysAreRefused) {
  const auto refusal = [&](const Json& keys, const char* text) {
    EXPECT_THAT([&] { run(keys); }, ThrowsMessage<SettingError>(HasSubstr(text)));
  };
  refusal(script("echo {rate}", {{"rates", 1}}), R"(did you mean "rates"?)");
  refusal(script("echo 1", {{"lr", 1}}), R"(unknown key "lr")");
  refusal({{"family", "command"}, {"command", {"echo", "1"}}}, "own_randomness = true");
  refusal(script("echo {seed}", {{"seed", 1}}), "each run gets its own");
  refusal(script("echo {seed}", {{"persistent", true}}), "in each request");
}

TEST_F(CommandTrainer, TheOutputDirectoryStartsEmpty) {
  const auto counter = script("cd '{output}'; ls | wc -l; touch checkpoint");
  EXPECT_EQ(run(counter)->loss, 0);
  EXPECT_EQ(run(counter)->loss, 0);
  EXPECT_TRUE(exists(std::filesystem::directory_iterator(folder / "runs")->path() / "3/checkpoint"));
}

TEST_F(CommandTrainer, ACommandInheritsNoDescriptors) {
  const int own = dup(STDERR_FILENO);
  EXPECT_EQ(run(script(fmt::format("test -e /proc/$$/fd/{}; echo $?", own)))->loss, 1);
  close(own);
}

TEST_F(CommandTrainer, WhatARunLeavesBehindIsKilled) {
  EXPECT_EQ(run(script("sleep 100 > /dev/null & echo $! > pids; echo 2"))->loss, 2);
  EXPECT_TRUE(eventually([&] { return family_is_dead(); }));
}

TEST_F(CommandTrainer, AnUnwantedRunIsKilledWithItsDescendants) {
  EXPECT_FALSE(run(family, [&] { return !family_has_started(); }));
  EXPECT_TRUE(eventually([&] { return family_is_dead(); }));
  EXPECT_EQ(run(script("echo 1"))->loss, 1);
}

TEST_F(CommandTrainer, DescendantsDieWithAKilledWorker) {
  const pid_t worker = fork();
  if (worker == 0) {
    run(family);
    _exit(0);
  }
  EXPECT_TRUE(eventually([&] { return family_has_started(); }));
  EXPECT_FALSE(family_is_dead());
  kill(worker, SIGKILL);
  waitpid(worker, nullptr, 0);
  EXPECT_TRUE(eventually([&] { return family_is_dead(); }));
}

TEST_F(CommandTrainer, TrainersOnThreadsKeepTheirRunsApart) {
  const auto work = [&](int loss) {
    const auto own = command::make_command_trainer(context);
    const protocol::Job job{.parameters = script(fmt::format("echo {}", loss), {{"persistent", false}}).dump()};
    for (int i = 0; i < 20; ++i) {
      OneRun supervisor;
      supervisor.is_wanted = [] { return true; };
      own->train({&job, 1}, supervisor);
      EXPECT_EQ(supervisor.outcome->loss, loss);
    }
  };
  const std::array others{std::async(std::launch::async, work, 1), std::async(std::launch::async, work, 2)};
  work(3);
}

TEST_F(CommandTrainer, APersistentCommandServesManyRunsAndSeesTheEnd) {
  auto keys =
      server(R"(echo "$request" > request; echo epoch 1; answer "\"loss\": $$"; echo '{{"loss": 0}}')", "touch left");
  keys["hidden"] = {32, 16};
  const double process = run(keys)->loss;
  EXPECT_EQ(run(server(R"(answer '"loss": 1')"))->loss, 1);
  EXPECT_EQ(run(keys)->loss, process);
  const auto request = Json::parse(std::ifstream(folder / "request"));
  EXPECT_EQ(request["parameters"].dump(), R"({"hidden":[32,16]})");
  EXPECT_EQ(request["seed"], 7);
  trainer.reset();
  EXPECT_TRUE(exists(folder / "left"));
}

TEST_F(CommandTrainer, AProcessThatFailsWithAgeIsRenewedInTimeAndItsFailureIsKept) {
  for (const std::string end : {"exit 1", R"(answer '"error": {{"type": "OOM"}}')", "exec >&-"}) {
    const auto leaks = server("age=$((age + 1)); if [ $age -gt 4 ]; then " + end + R"(; else answer '"loss": 5'; fi)");
    for (int i = 0; i < 20; ++i) {
      const auto outcome = run(leaks).value();
      EXPECT_EQ(outcome.loss, 5);
      EXPECT_EQ(outcome.failed_before, i == 4) << end << i;
    }
  }
}

TEST_F(CommandTrainer, ARepeatGetsAFreshProcess) {
  const auto keys = server(R"(printf ...; answer "\"loss\": $$")");
  const double process = run(keys)->loss;
  attempt = protocol::Attempt::repeat;
  EXPECT_NE(run(keys)->loss, process);
}

TEST_F(CommandTrainer, AProcessThatThinksItHasAnsweredIsNotAwaited) {
  const auto keys = server(R"([ $id = 1 ] && answer '"loss": 1' || echo loss=0.3)");
  EXPECT_EQ(run(keys)->loss, 1);
  EXPECT_THAT([&] { run(keys); }, ThrowsMessage<InputError>(HasSubstr(R"(after printing "loss=0.3")")));
}

TEST_F(CommandTrainer, APersistentFailureSaysWhy) {
  EXPECT_THAT(run(server("echo broken >&2; exit 1"))->note, HasSubstr("status 1\nbroken"));
  EXPECT_EQ(run(server(R"(echo trace >&2; answer '"error": "too wide"')"))->note, "too wide\ntrace");
}

TEST_F(CommandTrainer, AnAnswerWithoutItsIdIsRefusedAndNotAwaited) {
  for (const char* body : {"echo 0.5", R"(echo '{{"loss": 0.5}}')", R"(echo "{{'id': 1, 'loss': 0.5}}")"}) {
    EXPECT_THAT([&] { run(server(body)); }, ThrowsMessage<InputError>(HasSubstr("repeats the request's id")));
  }
}

TEST_F(CommandTrainer, AHungPersistentCommandIsReplaced) {
  const auto keys = server(R"([ $id != 2 ] || {{ echo $$ > pids; sleep 100; }}; answer "\"loss\": $id")");
  EXPECT_EQ(run(keys)->loss, 1);
  EXPECT_FALSE(run(keys, [&] { return numbers_in("pids").empty(); }));
  EXPECT_TRUE(family_is_dead());
  EXPECT_EQ(run(keys)->loss, 3);
}

TEST_F(CommandTrainer, TheEnvironmentIsTheUsersWithOneGpu) {
  context.worker_on_node = 4;
  auto environment = command::command_environment({{"OMPI_COMM_WORLD_RANK", "1"},
                                                   {"PMIX_RANK", "1"},
                                                   {"SLURM_PROCID", "1"},
                                                   {"SLURM_NTASKS", "4"},
                                                   {"SLURM_JOB_ID", "9"},
                                                   {"PATH", "/ours"},
                                                   {"QRACE_COMMAND_PATH", "/theirs"},
                                                   {"CUDA_VISIBLE_DEVICES", "2,GPU-5f,7"}},
                                                  context, folder);
  std::erase_if(environment, [](const auto& variable) { return variable.first.ends_with("_THREADS"); });
  EXPECT_THAT(environment, ElementsAre(Pair("CUDA_VISIBLE_DEVICES", "GPU-5f"), Pair("PATH", "/theirs"),
                                       Pair("PYTHONUNBUFFERED", "1"), Pair("SLURM_JOB_ID", "9")));

  auto in_job =
      command::command_environment({{"SLURM_NODELIST", "n[1-9]"}, {"SLURM_TASKS_PER_NODE", "8(x9)"}}, context, folder);
  EXPECT_EQ(in_job["SLURM_NODELIST"], "localhost");
  EXPECT_EQ(in_job["SLURM_TASKS_PER_NODE"], "3");

  EXPECT_FALSE(command::command_environment({}, context, folder).contains("CUDA_VISIBLE_DEVICES"));
  for (const char* name : {"nvidia1", "nvidia5", "nvidia12", "nvidiactl", "nvidia-uvm"})
    std::ofstream(folder / name) << "";
  EXPECT_EQ(command::command_environment({}, context, folder)["CUDA_VISIBLE_DEVICES"], "1");
  EXPECT_EQ(command::command_environment({{"CUDA_VISIBLE_DEVICES", ""}}, context, folder)["CUDA_VISIBLE_DEVICES"], "");
}

}  // namespace
}  // namespace qrace
