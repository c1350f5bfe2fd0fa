#include <string>

#include "common/base/text.hpp"
#include "scheduler/cli/options.hpp"
#include "scheduler/log/resume.hpp"
#include "scheduler/report/text_report.hpp"

namespace qrace {
namespace {

void describe_events(po::options_description& options) {
  auto add = options.add_options();
  add("split", text_value("NAME")->required(), "train, test or, once the winner is confirmed, holdout");
  add("out", text_value("FILE.h5")->required(), "the file to write");
  add("study", text_value("STUDY"), "where the study is, if it has moved since the race");
}

ExitStatus events_main(const po::variables_map& options, const protocol::WorkerApi& api) {
  const auto& file = options["RUN.h5"].as<std::string>();
  const auto& out = options["out"].as<std::string>();
  Settings given({{"--split", options["split"].as<std::string>()}}, "the options");
  const auto split = given.choice("--split", protocol::kSplitNames, protocol::Split::test);
  Log log = read_log(file);
  if (options.contains("study")) adopt_data_paths(log.study, options["study"].as<std::string>());
  if (log.study.settings.at("data").is_null()) throw InputError("{}: its study has no [data]", file);
  if (split == protocol::Split::holdout && race_json(log).value("new_events", Json()).is_null()) {
    throw InputError("{}: the hold-out stays sealed until the winner is confirmed on it", file);
  }
  const auto events = api.write_events({log.study, log.data_fingerprint, split, out});
  if (wants_json(options)) {
    print_json({{"events", events}, {"out", out}});
  } else {
    fmt::print("Wrote {} to {}\n", counted(events, "event"), out);
  }
  return exit_success;
}

}  // namespace

extern const Command events_command{
    "events", "Write a race's training, test or hold-out events as HDF5", {"RUN.h5"}, describe_events, events_main};

}  // namespace qrace
