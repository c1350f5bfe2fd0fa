#include "common/base/duration.hpp"
#include "common/base/text.hpp"
#include "scheduler/cli/command.hpp"
#include "scheduler/report/text_report.hpp"
#include "scheduler/report/time_left.hpp"

namespace qrace {
namespace {

void describe_status(po::options_description& /*options*/) {}

ExitStatus status_main(const po::variables_map& options, const protocol::WorkerApi& /*workshop*/) {
  const auto log = read_log(options["RUN.h5"].as<std::string>());
  double seconds = 0;
  for (const auto& start : log.starts) seconds += start.seconds;

  if (wants_json(options)) {
    const auto left = is_final(log.standing.summary.status) ? TimeLeft{} : estimate_time_left(log);
    auto result = race_json(log);
    result["starts"] = log.starts.size();
    result["seconds"] = seconds;
    result["runs_left"] = left ? Json(left->runs) : Json();
    result["seconds_left"] = left ? Json(left->seconds) : Json();
    print_json(result);
    return exit_success;
  }
  const auto spent = fmt::format("{} in {}, over {}", counted(log.runs.size(), "training"), format_duration(seconds),
                                 counted(log.starts.size(), "start"));
  fmt::print("{}{}", verdict_text(log), labelled("spent", spent));
  return exit_success;
}

}  // namespace

extern const Command status_command{
    "status", "Say where a live or finished race stands", {"RUN.h5"}, describe_status, status_main};

}  // namespace qrace
