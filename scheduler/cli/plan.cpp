#include "common/base/duration.hpp"
#include "common/base/text.hpp"
#include "scheduler/cli/options.hpp"
#include "scheduler/coordinator/launch.hpp"
#include "scheduler/coordinator/timing_probe.hpp"
#include "scheduler/report/plan_report.hpp"

namespace qrace {
namespace {

// The coordinator's peak memory, fitted to tests/bench/coordinator.py.
constexpr double kBaseBytes = 30e6;
constexpr double kBytesACandidate = 1500;
constexpr double kBytesARun = 120;

void describe_plan(po::options_description& options) {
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

Printout plan_runs(const study::Study& study) {
  const auto rows = plan_rows(study);
  return {plan_json(study, rows), plan_text(study, rows), static_cast<double>(rows[0].runs.likely)};
}

void add_memory(Printout& plan, const study::Study& study, std::size_t data_bytes) {
  const double coordinator = kBaseBytes + kBytesACandidate * study.candidates.size() + kBytesARun * plan.likely_runs;
  plan.json["memory"] = {{"data_bytes", data_bytes}, {"coordinator_bytes", canonical_number(coordinator)}};
  plan.text += fmt::format("\nMemory: {} of data on each node, and about {} for the coordinator.\n",
                           in_bytes(data_bytes), in_bytes(coordinator));
}

std::vector<std::string> warnings_about(const TimingProbe& probe, const study::Study& study, double time_limit) {
  std::vector<std::string> warnings;
  const auto share = [&](std::uint32_t count) {
    return fmt::format("{} of {}", count, counted(probe.runs, "training"));
  };
  if (probe.timed_out > 0 && time_limit < study.run_timeout.value_or(kInfinity)) {
    warnings.push_back(fmt::format("{} outlasted the time limit of {}, and no job would ever finish them",
                                   share(probe.timed_out), format_duration(time_limit)));
  } else if (probe.timed_out > 0) {
    warnings.push_back(share(probe.timed_out) + " outlasted the study's run_timeout, and would count as failed");
  }
  if (probe.failed > 0)
    warnings.push_back(fmt::format("{} failed; the first said:\n{}", share(probe.failed), probe.first_failure));
  return warnings;
}

void add_time(Printout& plan, const TimingProbe& probe, std::uint64_t slots, const std::vector<std::string>& warnings) {
  const double seconds = plan.likely_runs * probe.mean_seconds / slots;
  plan.json["try"] = {{"runs", probe.runs},
                      {"mean_seconds", probe.mean_seconds},
                      {"longest_seconds", probe.longest_seconds},
                      {"slots", slots},
                      {"wall_seconds", seconds},
                      {"warnings", warnings}};
  plan.text += fmt::format("{} took {} each, and {} at most. The likely race takes {} {}, at {} at a time.\n",
                           counted(probe.runs, "real training"), format_duration(probe.mean_seconds),
                           format_duration(probe.longest_seconds), probe.timed_out > 0 ? "over" : "about",
                           format_duration(seconds), with_commas(slots));
  for (const auto& warning : warnings) plan.text += fmt::format("Warning: {}\n", warning);
}

ExitStatus plan_main(const po::variables_map& options, const protocol::WorkerApi& api) {
  const std::filesystem::path file = options["STUDY"].as<std::string>();
  const auto slots = count_option(options, "slots");
  const auto time_limit = duration_option(options, "time-limit");
  const auto workers = read_worker_options(options, default_log_file(file));
  const auto make_plan = [&](WorkerPool* pool) {
    const auto study = study::read_study(file, api.read_data);
    auto plan = plan_runs(study);
    add_memory(plan, study, api.check_data(study));
    if (pool) {
      const auto probe = run_timing_probe(*pool, study, workers, time_limit.value_or(kInfinity));
      add_time(plan, probe, slots.value_or(probe.slots), warnings_about(probe, study, time_limit.value_or(kInfinity)));
    }
    wants_json(options) ? print_json(plan.json) : fmt::print("{}", plan.text);
    return exit_success;
  };
  if (options.contains("try")) return with_workers(api, [&](WorkerPool& pool) { return make_plan(&pool); });
  if (slots || time_limit) throw InputError("--slots and --time-limit need timed trainings; add --try");
  return make_plan(nullptr);
}

}  // namespace

extern const Command plan_command{
    "plan", "Check a study, and forecast what its race will cost", {"STUDY"}, describe_plan, plan_main};

}  // namespace qrace
