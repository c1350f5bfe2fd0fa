#include "common/duration.hpp"
#include "common/text.hpp"
#include "scheduler/cli/options.hpp"
#include "scheduler/coordinator/launch.hpp"
#include "scheduler/coordinator/tryout.hpp"
#include "scheduler/report/plan_report.hpp"

namespace qrace {
namespace {

// The coordinator's peak memory, fitted to tests/bench/coordinator.py.
constexpr double kBaseBytes = 30e6;
constexpr double kBytesACandidate = 1500;
constexpr double kBytesARun = 120;

void describe(po::options_description& options) {
  auto add = options.add_options();
  add("try", "time a few real trainings, and forecast the wall time; alone, or under mpirun or srun");
  add("slots", text_value("N"), "forecast for this many trainings at a time (default: as many as --try had)");
  add("time-limit", text_value("TIME"), "your jobs' time limit, which --try checks that a training fits");
  describe_worker_options(options);
}

/// The plan in both forms, to which each part adds.
struct Printout {
  Json json;
  std::string text;
  double likely_runs = 0;
};

Printout plan_runs(const Study& study) {
  const auto rows = plan_rows(study);
  return {plan_json(study, rows), plan_text(study, rows), static_cast<double>(rows[0].runs.likely)};
}

void add_memory(Printout& plan, const Study& study, std::size_t data_bytes) {
  const double coordinator = kBaseBytes + kBytesACandidate * study.candidates.size() + kBytesARun * plan.likely_runs;
  plan.json["memory"] = {{"data_bytes", data_bytes}, {"coordinator_bytes", canonical_number(coordinator)}};
  plan.text += fmt::format("\nMemory: {} of data on each node, and about {} for the coordinator.\n",
                           in_bytes(data_bytes), in_bytes(coordinator));
}

std::vector<std::string> warnings_about(const Tryout& tryout, const Study& study, double time_limit) {
  std::vector<std::string> warnings;
  const auto share = [&](std::uint32_t count) {
    return fmt::format("{} of {}", count, counted(tryout.runs, "training"));
  };
  if (tryout.timed_out > 0 && time_limit < study.run_timeout.value_or(kInfinity)) {
    warnings.push_back(fmt::format("{} outlasted the time limit of {}, and no job would ever finish them",
                                   share(tryout.timed_out), format_duration(time_limit)));
  } else if (tryout.timed_out > 0) {
    warnings.push_back(share(tryout.timed_out) + " outlasted the study's run_timeout, and would count as failed");
  }
  if (tryout.failed > 0)
    warnings.push_back(fmt::format("{} failed; the first said:\n{}", share(tryout.failed), tryout.first_failure));
  return warnings;
}

void add_time(Printout& plan, const Tryout& tryout, std::uint64_t slots, const std::vector<std::string>& warnings) {
  const double seconds = plan.likely_runs * tryout.mean_seconds / slots;
  plan.json["try"] = {{"runs", tryout.runs},
                      {"mean_seconds", tryout.mean_seconds},
                      {"longest_seconds", tryout.longest_seconds},
                      {"slots", slots},
                      {"wall_seconds", seconds},
                      {"warnings", warnings}};
  plan.text += fmt::format("{} took {} each, and {} at most. The likely race takes {} {}, at {} at a time.\n",
                           counted(tryout.runs, "real training"), format_duration(tryout.mean_seconds),
                           format_duration(tryout.longest_seconds), tryout.timed_out > 0 ? "over" : "about",
                           format_duration(seconds), with_commas(slots));
  for (const auto& warning : warnings) plan.text += fmt::format("Warning: {}\n", warning);
}

ExitStatus run(const po::variables_map& options, const Workshop& workshop) {
  const std::filesystem::path file = options["STUDY"].as<std::string>();
  const auto slots = count_option(options, "slots");
  const auto time_limit = duration_option(options, "time-limit");
  const auto workers = read_worker_options(options, default_log_file(file));
  const auto make_plan = [&](Crew* crew) {
    const auto study = read_study(file, workshop.read_data);
    auto plan = plan_runs(study);
    add_memory(plan, study, workshop.check_data(study));
    if (crew) {
      const auto tryout = try_out(*crew, study, workers, time_limit.value_or(kInfinity));
      add_time(plan, tryout, slots.value_or(tryout.slots),
               warnings_about(tryout, study, time_limit.value_or(kInfinity)));
    }
    wants_json(options) ? print_json(plan.json) : fmt::print("{}", plan.text);
    return exit_success;
  };
  if (options.contains("try")) return with_crew(workshop, [&](Crew& crew) { return make_plan(&crew); });
  if (slots || time_limit) throw InputError("--slots and --time-limit need timed trainings; add --try");
  return make_plan(nullptr);
}

}  // namespace

extern const Command plan_command{
    "plan", "Check a study, and forecast what its race will cost", {"STUDY"}, describe, run};

}  // namespace qrace
