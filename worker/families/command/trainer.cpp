#include "worker/families/command/trainer.hpp"

#include <algorithm>
#include <list>
#include <random>
#include <thread>

#include "common/platform/signals.hpp"
#include "common/study/template.hpp"
#include "worker/families/command/data_exchange.hpp"
#include "worker/families/command/one_shot_output.hpp"
#include "worker/families/command/persistent_process.hpp"

namespace qrace::command {
namespace {

/// R's set.seed and irace's target runners take a signed 32-bit number.
constexpr Seed kSeedMask = 0x7fffffff;
/// Candidates with unlike persistent commands take turns, and each process may hold a GPU's memory.
constexpr std::size_t kMostResidents = 4;
constexpr double kSecondsForSignal = 0.25;

/// Slurm signals a command and its worker in no set order. A command that ends on the signal, even with a loss, was cut
/// short, so the worker waits a moment for its own. A signal that reaches the command alone is a failure like any
/// other, since a kill for memory may be the candidate's doing.
void check_not_signalled(double seconds_run) {
  if (seconds_run > 0.05) std::this_thread::sleep_for(Seconds(std::min(seconds_run / 50, kSecondsForSignal)));
  if (const auto signal = platform::stop_signal()) throw MachineError("stopped by {}", *signal);
}

/// Fills in the job's command from `run`, the fields of its request, and from its `parameters`.
Words fill_command(const Json& parameters, const Json& run, bool& names_output) {
  Words words;
  Json text;
  for (const auto& word : parameters.at("command")) {
    words.push_back(
        study::Template(word.get<std::string>(), "command").fill([&](const std::string& field) -> const Json& {
          names_output |= field == kOutputField;
          const Json& value = run.contains(field) ? run[field] : parameters.at(field);
          const bool is_whole_float = value.is_number_float() && canonical_number(value).is_number_integer();
          return is_whole_float ? text = fmt::format("{:.1f}", value.get<double>()) : value;
        }));
  }
  return words;
}

class CommandTrainer final : public protocol::Trainer {
 public:
  explicit CommandTrainer(const families::TrainerContext& context)
      : directory_(std::filesystem::current_path() / context.study_directory),
        outputs_(std::filesystem::current_path() / context.output_directory),
        environment_(command_environment(own_environment(), context)),
        reader_(environment_, context.maximize),
        child_(environment_, directory_),
        events_(context.data ? families::SharedEvents::of(*context.data) : nullptr) {}

  void train(std::span<const protocol::Job> jobs, protocol::Supervisor& supervisor) override {
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (!supervisor.wanted(i)) continue;
      try {
        const Stopwatch watch;
        const auto output = output_of(jobs[i]);
        auto outcome = run(jobs[i], output, supervisor, i);
        if (std::error_code ignored; jobs[i].attempt == protocol::Attempt::control) remove_all(output, ignored);
        if (!outcome) continue;
        check_not_signalled(watch.seconds());
        supervisor.finish(i, std::move(*outcome));
      } catch (const std::filesystem::filesystem_error& error) {
        throw MachineError("cannot make {} for a run's output: {}", error.path1().string(), error.code().message());
      }
    }
  }

 private:
  /// Several workers may train one control at once, and none may touch what the run itself left.
  std::filesystem::path output_of(const protocol::Job& job) const {
    const auto name = job.attempt == protocol::Attempt::control
                          ? fmt::format("{}.control-{:08x}", job.run.instance, std::random_device()())
                          : std::to_string(job.run.instance);
    return outputs_ / study::candidate_name(job.parameters) / name;
  }

  std::optional<protocol::Outcome> run(const protocol::Job& job, const std::filesystem::path& output,
                                       protocol::Supervisor& supervisor, std::size_t position) {
    auto parameters = Json::parse(job.parameters);
    Json request{{kSeedField, job.seed & kSeedMask}, {kOutputField, output.string()}};
    bool names_output = false;
    const auto words = fill_command(parameters, request, names_output);

    // A checkpoint left by an attempt that was cut short would make the loss depend on more than the seed.
    const bool is_persistent = parameters.at("persistent").get<bool>();
    const auto prepare = [&] {
      if (is_persistent || names_output) remove_all(output);
      supervisor.begin(position);
    };
    if (!is_persistent) {
      prepare();
      if (names_output) create_directories(output);
      return run_once(words, job.attempt, supervisor, position);
    }
    for (const char* key : {"family", "command", "persistent"}) parameters.erase(key);
    request["parameters"] = std::move(parameters);
    Request asked{.body = std::move(request),
                  .needs_fresh_process = job.attempt == protocol::Attempt::repeat,
                  .wanted = [&] { return supervisor.wanted(position); },
                  .prepare = prepare};
    std::optional<DataExchange> exchange;
    if (asked.body["parameters"].value(kPredictsKey, false)) {
      exchange.emplace(*events_, job).add_to(asked.body);
      asked.prepare = [&] {
        exchange->clear_predictions();
        prepare();
      };
      asked.score = [&](const Json& answer) { return exchange->score(answer, reader_); };
    }
    return resident_for(words).run(asked);
  }

  std::optional<protocol::Outcome> run_once(const Words& words, protocol::Attempt attempt,
                                            protocol::Supervisor& supervisor, std::size_t position) {
    const Stopwatch watch;
    child_.start(words, false);
    OneShotOutput output;
    std::optional<int> status;
    for (bool is_timed = true; !status;) {
      if (!supervisor.wanted(position)) return child_.kill(), std::nullopt;
      status = child_.poll([&](std::string_view line) { output.add(line); });
      // The wait for late output is no part of the run_timeout.
      if (child_.has_exited() && std::exchange(is_timed, false)) supervisor.set_seconds(position, watch.seconds());
    }
    const auto errors = child_.take_errors();
    if (died_of_job_signal(*status)) std::this_thread::sleep_for(Seconds(kSecondsForSignal));
    if (*status != 0) return reader_.with_errors(failure(*status), errors);
    if (auto outcome = output.outcome(reader_)) return reader_.with_errors(std::move(*outcome), errors);

    // Once, it may be a trainer that caught a signal and left in good order. Twice, it is the user's to mend.
    auto unread = reader_.with_errors({.ending = protocol::Ending::failed, .note = output.complaint(reader_)}, errors);
    if (attempt != protocol::Attempt::repeat) return unread;
    check_not_signalled(watch.seconds());
    throw InputError("{}", unread.note);
  }

  PersistentProcess& resident_for(const Words& words) {
    if (const auto found = std::ranges::find(residents_, words, &PersistentProcess::words); found != residents_.end()) {
      residents_.splice(residents_.begin(), residents_, found);
      return residents_.front();
    }
    if (residents_.size() == kMostResidents) residents_.pop_back();
    return residents_.emplace_front(words, environment_, directory_, reader_);
  }

  std::filesystem::path directory_;
  std::filesystem::path outputs_;
  Environment environment_;
  AnswerReader reader_;
  Child child_;
  std::shared_ptr<families::SharedEvents> events_;  ///< Null without [data].
  std::list<PersistentProcess> residents_;          ///< The latest used first.
};

}  // namespace

std::unique_ptr<protocol::Trainer> make_command_trainer(const families::TrainerContext& context) {
  return std::make_unique<CommandTrainer>(context);
}

}  // namespace qrace::command
