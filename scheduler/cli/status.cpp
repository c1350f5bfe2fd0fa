#include "common/base/duration.hpp"
#include "common/base/text.hpp"
#include "scheduler/cli/command.hpp"
#include "scheduler/report/progress.hpp"
#include "scheduler/report/text_report.hpp"
#include "scheduler/report/time_left.hpp"

namespace qrace {
namespace {

void describe(po::options_description& /*options*/) {}

ExitStatus run(const po::variables_map& options, const protocol::WorkerApi& /*workshop*/) {
  const auto log = read_log(options["RUN.h5"].as<std::string>());
  const auto& summary = log.standing.summary;
  const bool ended = is_final(summary.status) || summary.status == Status::budget;
  const auto left = ended ? TimeLeft{} : estimate_time_left(log);
  double seconds = 0;
  for (const auto& start : log.starts) seconds += start.seconds;

  if (wants_json(options)) {
    auto result = race_json(log);
    result["starts"] = log.starts.size();
    result["seconds"] = seconds;
    result["runs_left"] = left ? Json(left->runs) : Json();
    result["seconds_left"] = left ? Json(left->seconds) : Json();
    print_json(result);
    return exit_success;
  }
  fmt::print("{}\n{}\n{} in {}, over {}\n", verdict_text(log), progress_line(summary, log.study.candidates.size()),
             counted(log.runs.size(), "training"), format_duration(seconds), counted(log.starts.size(), "start"));
  if (left && !ended) {
    fmt::print("Roughly {} and {} to go, at {} at a time\n", counted(left->runs, "training"),
               format_duration(left->seconds), with_commas(left->slots));
  }
  return exit_success;
}

}  // namespace

extern const Command status_command{"status", "Say where a live or finished race stands", {"RUN.h5"}, describe, run};

}  // namespace qrace
