#include "worker/families/command/trainer.hpp"

#include <atomic>
#include <list>

#include "common/platform/signals.hpp"
#include "common/study/template.hpp"
#include "worker/families/command/answer.hpp"
#include "worker/families/command/child.hpp"

namespace qrace::command {
namespace {

using Words = std::vector<std::string>;
using Wanted = std::function<bool()>;

/// R's set.seed and irace's target runners take a signed 32-bit number.
constexpr Seed kSeedMask = 0x7fffffff;
/// Candidates with unlike persistent commands take turns, and each process may hold a GPU's memory.
constexpr std::size_t kMostResidents = 4;
constexpr double kLongestGraceSeconds = 2;
/// A persistent command that has never answered may think that it has, if it is silent for so long after a line.
constexpr double kSuspiciousSilence = 5;

protocol::Outcome with_errors(protocol::Outcome outcome, Child& child) {
  const auto errors = child.take_errors();
  if (outcome.ending != protocol::Ending::trained && !errors.empty())
    outcome.note += (outcome.note.empty() ? "" : "\n") + errors;
  return outcome;
}

std::optional<protocol::Outcome> run_once(Child& child, const Words& words, const Wanted& wanted) {
  child.start(words, false);
  std::string last_line;
  while (wanted()) {
    const auto status = child.poll([&](std::string_view line) { last_line = line; });
    if (!status) continue;
    const auto answer = *status == 0 ? parse_answer(last_line) : std::nullopt;
    return with_errors(answer ? answer->outcome : failure(*status, last_line), child);
  }
  child.kill();
  return {};
}

/// Slurm signals a command and its worker in no set order. A command that ends on the signal, even with a loss, was cut
/// short, so the worker waits a moment for its own.
void check_not_signalled(double seconds_run) {
  if (seconds_run > 0.05) std::this_thread::sleep_for(Seconds(std::min(seconds_run / 50, 0.25)));
  if (const auto signal = platform::stop_signal()) throw MachineError("stopped by {}", *signal);
}

/// A persistent command.
class PersistentProcess {
 public:
  PersistentProcess(Words words, const Environment& environment, const std::filesystem::path& directory)
      : words_(std::move(words)), child_(environment, directory) {}

  const Words& words() const { return words_; }

  /// Nothing if the run stopped being wanted. `prepare` is called before each attempt.
  std::optional<protocol::Outcome> run(Json request, const Wanted& wanted, const std::function<void()>& prepare) {
    request["id"] = ++id_;
    const auto line = json_text(request) + '\n';
    while (true) {
      prepare();
      const bool is_fresh = !child_.is_running();
      const Stopwatch watch;
      if (is_fresh) child_.start(words_, true);
      child_.send(line);
      std::optional<protocol::Outcome> outcome;
      const auto status = await(outcome, wanted, is_fresh ? 0 : grace_);
      if (outcome && is_fresh) grace_ = std::min(watch.seconds(), kLongestGraceSeconds);
      if (!wanted()) return {};
      if (outcome) return with_errors(*outcome, child_);
      // A process that has served other runs may have died of those, so only a fresh one can fail a run.
      if (is_fresh) return with_errors(failure(status.value(), ""), child_);
    }
  }

 private:
  /// Returns the waitpid status if the process ended. An unwanted run may go on for `grace` seconds, about the cost of
  /// starting again.
  std::optional<int> await(std::optional<protocol::Outcome>& outcome, const Wanted& wanted, double grace) {
    std::optional<Stopwatch> since_unwanted;
    while (!outcome) {
      if (!since_unwanted && !wanted()) since_unwanted.emplace();
      if (since_unwanted && (since_unwanted->seconds() >= grace || platform::stop_signal())) {
        child_.kill();
        break;
      }
      if (const auto status = child_.poll([&](std::string_view line) { hear(line, outcome); })) return status;
      if (!has_answered_ && !last_line_.empty() && since_last_line_.seconds() > kSuspiciousSilence) doubt();
    }
    return {};
  }

  /// The id keeps a line of a trainer's own log, which may well hold a "loss", from being taken for an answer.
  void hear(std::string_view line, std::optional<protocol::Outcome>& outcome) {
    auto answer = parse_answer(line);
    if (answer && answer->id == id_) {
      outcome = std::move(answer->outcome);
      has_answered_ = true;
    } else if (!has_answered_ && (answer || line.starts_with("{'id'") || line.starts_with("{\"id\""))) {
      // It is likely meant as the answer, and waiting for another would hang the race.
      throw InputError(
          R"(the persistent "command" printed {}; it must answer each request with one line of JSON that repeats the )"
          R"(request's id, {{"id": {}, "loss": 0.25}}, and print other numbers and JSON to standard error)",
          line.substr(0, 200), id_);
    } else if (!has_answered_) {
      last_line_ = line.substr(0, 200);
      since_last_line_ = {};
    }
  }

  /// It may just as well be training, so this stops nothing, and a worker says it once.
  void doubt() const {
    static std::atomic_flag said;
    if (said.test_and_set()) return;
    fmt::print(stderr,
               R"(qrace: still waiting for the persistent "command". If {} was its answer, print JSON instead: )"
               R"({{"id": {}, "loss": 0.25}})"
               "\n",
               json_text(last_line_), id_);
  }

  Words words_;
  Child child_;
  std::int64_t id_ = 0;
  bool has_answered_ = false;
  std::string last_line_;  ///< Before the first answer.
  Stopwatch since_last_line_;
  double grace_ = 0;
};

class CommandTrainer final : public protocol::Trainer {
 public:
  explicit CommandTrainer(const families::TrainerContext& context)
      : directory_(std::filesystem::current_path() / context.study_directory),
        outputs_(std::filesystem::current_path() / context.output_directory),
        environment_(command_environment(own_environment(), context)),
        child_(environment_, directory_) {}

  void train(std::span<const protocol::Job> jobs, protocol::Supervisor& supervisor) override {
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (!supervisor.wanted(i)) continue;
      try {
        supervisor.begin(i);
        const Stopwatch watch;
        if (auto outcome = run(jobs[i], [&] { return supervisor.wanted(i); })) {
          check_not_signalled(watch.seconds());
          supervisor.finish(i, std::move(*outcome));
        }
      } catch (const std::filesystem::filesystem_error& error) {
        throw MachineError("cannot make {} for a run's output: {}", error.path1().string(), error.code().message());
      }
    }
  }

 private:
  std::optional<protocol::Outcome> run(const protocol::Job& job, const Wanted& wanted) {
    auto parameters = Json::parse(job.parameters);
    const auto output = outputs_ / study::candidate_name(job.parameters) / std::to_string(job.run.instance);
    Json request{{kSeedField, job.seed & kSeedMask}, {kOutputField, output.string()}};
    bool names_output = false;
    Words words;
    for (const auto& word : parameters.at("command")) {
      words.push_back(
          study::Template(word.get<std::string>(), "command").fill([&](const std::string& field) -> const Json& {
            names_output |= field == kOutputField;
            return request.contains(field) ? request[field] : parameters.at(field);
          }));
    }

    // A checkpoint left by an attempt that was cut short would make the loss depend on more than the seed.
    const auto clear_output = [&] { remove_all(output); };
    if (!parameters.at("persistent").get<bool>()) {
      if (names_output) {
        clear_output();
        create_directories(output);
      }
      return run_once(child_, words, wanted);
    }
    for (const char* key : {"family", "command", "persistent"}) parameters.erase(key);
    request["parameters"] = std::move(parameters);
    return resident_for(words).run(std::move(request), wanted, clear_output);
  }

  PersistentProcess& resident_for(const Words& words) {
    if (const auto found = std::ranges::find(residents_, words, &PersistentProcess::words); found != residents_.end()) {
      residents_.splice(residents_.begin(), residents_, found);
      return residents_.front();
    }
    if (residents_.size() == kMostResidents) residents_.pop_back();
    return residents_.emplace_front(words, environment_, directory_);
  }

  std::filesystem::path directory_;
  std::filesystem::path outputs_;
  Environment environment_;
  Child child_;
  std::list<PersistentProcess> residents_;  ///< The latest used first.
};

}  // namespace

std::unique_ptr<protocol::Trainer> make_command_trainer(const families::TrainerContext& context) {
  return std::make_unique<CommandTrainer>(context);
}

}  // namespace qrace::command
