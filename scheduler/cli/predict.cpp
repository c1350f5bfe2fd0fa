#include <fmt/ranges.h>

#include <numeric>

#include "common/base/text.hpp"
#include "scheduler/cli/command.hpp"

namespace qrace {
namespace {

using Texts = std::vector<std::string>;

void describe_predict(po::options_description& options) {
  auto add = options.add_options();
  add("out", po::value<std::string>()->value_name("FILE")->required(),
      "where to write: CSV if it ends in .csv, else HDF5");
  add("inputs", po::value<Texts>()->value_name("NAME"), "the cells, if not named as in training; once for each input");
  add("scalars", po::value<Texts>()->value_name("NAME"), "the same for the scalars");
  add("max-empty-events", po::value<double>()->value_name("SHARE"), "the share of a file's events that may be empty");
  add("device", po::value<std::string>()->value_name("NAME")->default_value("cpu"),
      "cpu, cuda, auto, torch-cpu or torch-cuda");
}

ExitStatus predict_main(const po::variables_map& options, const protocol::WorkerApi& api) {
  const auto text = [&](const char* name) { return options[name].as<std::string>(); };
  const auto texts = [&](const char* name) { return options.contains(name) ? options[name].as<Texts>() : Texts(); };
  const auto device = Settings({{"--device", text("device")}}, "the options")
                          .choice("--device", protocol::kDeviceNames, protocol::Device::cpu);
  std::optional<double> max_empty_events;
  if (options.contains("max-empty-events")) {
    max_empty_events = Settings({{"--max-empty-events", options["max-empty-events"].as<double>()}}, "the options")
                           .number("--max-empty-events", {.least = 0, .most = 1});
  }
  const auto [files, file_events, columns] = api.predict(
      {text("MODEL"), texts("DATA.h5..."), text("out"), texts("inputs"), texts("scalars"), device, max_empty_events});
  const auto events = std::reduce(file_events.begin(), file_events.end());
  if (wants_json(options)) {
    print_json({{"out", text("out")},
                {"events", events},
                {"columns", columns},
                {"files", files},
                {"file_events", file_events}});
  } else {
    fmt::print("Wrote {}: {} for {}{}\n", text("out"), fmt::join(columns, ", "), counted(events, "event"),
               files.size() > 1 ? " of " + counted(files.size(), "file") : "");
  }
  return exit_success;
}

}  // namespace

extern const Command predict_command{"predict",
                                     "Apply an exported model to every event of HDF5 files",
                                     {"MODEL", "DATA.h5..."},
                                     describe_predict,
                                     predict_main};

}  // namespace qrace
