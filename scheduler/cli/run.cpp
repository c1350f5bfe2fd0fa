#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>

#include "common/base/text.hpp"
#include "common/platform/launcher.hpp"
#include "scheduler/cli/options.hpp"
#include "scheduler/coordinator/launch.hpp"
#include "scheduler/coordinator/run_study.hpp"
#include "scheduler/report/text_report.hpp"

namespace qrace {
namespace {

void describe_run(po::options_description& options) {
  auto add = options.add_options();
  add("log", text_value("RUN.h5"), "the log to begin or resume (default: the study's name with .log.h5)");
  add("max-runs", text_value("N"), "stop after this many counted runs, over all starts");
  add("time-limit", text_value("TIME"), "stop, resumable, before this start has lasted 90m, 12h or D-HH:MM:SS");
  add("wait", text_value("TIME")->default_value("3s"), "how long to wait for another writer of the log to leave");
  add("extend", "add the study's new candidates to the race in the log, finished or not");
  add("accept-changed", po::value<std::vector<std::string>>()->value_name("FILE"),
      "go on although this file of the trainer has changed, and log that");
  add("salvage", "keep the sound results of a damaged journal, or of one whose log is gone");
  describe_worker_options(options);
}

RunOptions read_options(const po::variables_map& options, const std::filesystem::path& study) {
  const auto log_file =
      options.contains("log") ? std::filesystem::path(options["log"].as<std::string>()) : default_log_file(study);
  if (!log_file.has_filename()) throw InputError("--log is \"{}\"; it must name a file", log_file.string());
  return {.log_file = log_file,
          .workers = read_worker_options(options, log_file),
          .max_runs = count_option(options, "max-runs"),
          .time_limit = std::min(duration_option(options, "time-limit").value_or(kInfinity),
                                 platform::slurm_time_left().value_or(kInfinity)),
          .lock_wait = duration_option(options, "wait").value(),
          .salvage = options.contains("salvage"),
          .extend = options.contains("extend"),
          .accepted_files = options.contains("accept-changed")
                                ? options["accept-changed"].as<std::vector<std::string>>()
                                : std::vector<std::string>()};
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) || std::string_view("/._+-").find(letter) != std::string_view::npos;
  };
  return std::ranges::all_of(text, is_plain) ? text : fmt::format("'{}'", boost::replace_all_copy(text, "'", "'\\''"));
}

ExitStatus run_main(const po::variables_map& options, const protocol::WorkerApi& api) {
  const Stopwatch watch;
  const std::filesystem::path study_file = options["STUDY"].as<std::string>();
  const auto run_options = read_options(options, study_file);
  const auto lead = [&](WorkerPool& pool) {
    const auto [log, error] = run_study(study::read_study(study_file, api.read_data), run_options, pool, watch);
    if (error && error->status != exit_resumable) throw_error(*error);
    if (wants_json(options)) {
      print_json(race_json(log));
    } else {
      fmt::print("{}`qrace report {}` ranks the candidates.\n", verdict_text(log), shell_word(run_options.log_file));
    }
    if (!error) return exit_success;
    std::fflush(stdout);
    fmt::print(stderr, "qrace: {}. Run the same command to resume.\n", error->message);
    return exit_resumable;
  };
  return with_workers(api, lead, run_options.workers.worker_timeout);
}

}  // namespace

extern const Command run_command{"run",
                                 "Race a study's candidates, or resume the race; alone, or under mpirun or srun",
                                 {"STUDY"},
                                 describe_run,
                                 run_main};

}  // namespace qrace
