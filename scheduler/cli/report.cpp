#include "scheduler/cli/options.hpp"
#include "scheduler/report/text_report.hpp"

namespace qrace {
namespace {

void describe(po::options_description& options) {
  options.add_options()("top", po::value<std::string>()->value_name("N")->default_value("10"),
                        "how many candidates to rank");
}

ExitStatus run(const po::variables_map& options, const Workshop& /*workshop*/) {
  const auto top = count_option(options, "top").value();
  const auto log = read_log(options["RUN.h5"].as<std::string>());
  if (wants_json(options)) {
    auto result = race_json(log);
    result["ranking"] = ranking_json(log, top);
    print_json(result);
  } else {
    fmt::print("{}\n{}", verdict_text(log), ranking_text(log, top));
  }
  return exit_success;
}

}  // namespace

extern const Command report_command{"report", "Print a race's certificate and ranking", {"RUN.h5"}, describe, run};

}  // namespace qrace
