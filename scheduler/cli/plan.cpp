#include "scheduler/cli/command.hpp"
#include "scheduler/report/plan_report.hpp"

namespace qrace {
namespace {

void describe(po::options_description& /*options*/) {}

ExitStatus run(const po::variables_map& options, const Workshop& workshop) {
  const auto study = read_study(options["STUDY"].as<std::string>(), workshop.read_data);
  const auto rows = plan_rows(study);
  if (wants_json(options)) {
    print_json(plan_json(study, rows));
  } else {
    fmt::print("{}", plan_text(study, rows));
  }
  return exit_success;
}

}  // namespace

extern const Command plan_command{
    "plan", "Check a study, and forecast what its race will cost", {"STUDY"}, describe, run};

}  // namespace qrace
