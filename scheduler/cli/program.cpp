#include "scheduler/cli/program.hpp"

#include <fmt/ostream.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/positional_options.hpp>
#include <cstdio>

#include "common/base/text.hpp"
#include "common/base/version.hpp"
#include "scheduler/cli/command.hpp"
#include "scheduler/coordinator/launch.hpp"

namespace qrace {

// Each is defined in the file of its name.
extern const Command run_command;
extern const Command status_command;
extern const Command report_command;
extern const Command compare_command;
extern const Command plan_command;
extern const Command replay_command;
extern const Command verify_command;
extern const Command inspect_command;
extern const Command convert_command;
extern const Command events_command;
extern const Command export_command;
extern const Command predict_command;

namespace {

std::vector<Command> commands() {
  return {
      run_command,    status_command,  report_command,  compare_command, plan_command,   replay_command,
      verify_command, inspect_command, convert_command, events_command,  export_command, predict_command,
  };
}

void print_overview(std::FILE* stream) {
  fmt::print(stream, "qrace races candidate models and certifies the one to trust.\n\nusage: qrace COMMAND ...\n\n");
  for (const auto& command : commands()) fmt::print(stream, "  {:<9}{}\n", command.name, command.summary);
  fmt::print(stream, "\n`qrace COMMAND --help` lists a command's options.\n");
}

Command find_command(const std::string& name) {
  std::vector<std::string> names;
  for (auto& command : commands()) {
    if (command.name == name) return command;
    names.emplace_back(command.name);
  }
  const auto hint = did_you_mean(name, names);
  throw InputError("unknown command \"{}\"{}", name, hint.empty() ? "; `qrace --help` lists them" : hint);
}

ExitStatus parse_and_run(const Command& command, std::span<const std::string> arguments,
                         const protocol::WorkerApi& api) {
  po::options_description listed("options", 120);
  command.describe(listed);
  listed.add_options()("json", "print the result as JSON")("help,h", "print this help");
  po::options_description all;
  all.add(listed);
  po::positional_options_description positional;
  for (const char* name : command.arguments) {
    const bool is_list = std::string_view(name).ends_with("...");
    is_list ? all.add_options()(name, po::value<std::vector<std::string>>())
            : all.add_options()(name, po::value<std::string>());
    positional.add(name, is_list ? -1 : 1);
  }

  const auto usage = fmt::format("qrace {} {} [options]", command.name, fmt::join(command.arguments, " "));
  po::variables_map options;
  try {
    po::store(po::command_line_parser({arguments.begin(), arguments.end()})
                  .options(all)
                  .positional(positional)
                  .style(po::command_line_style::default_style & ~po::command_line_style::allow_guessing)
                  .run(),
              options);
    if (options.contains("help")) {
      fmt::print("usage: {}\n\n{}\n\n{}", usage, command.summary, fmt::streamed(listed));
      return exit_success;
    }
    for (const char* name : command.arguments) {
      if (!options.contains(name)) throw InputError("{} is missing; usage: {}", name, usage);
    }
    po::notify(options);
  } catch (const po::too_many_positional_options_error&) {
    throw InputError("too many arguments, as when a * matches several files; usage: {}", usage);
  } catch (const po::error& error) {
    throw InputError("{}; see `qrace {} --help`", error.what(), command.name);
  }
  return command.run(options, api);
}

ExitStatus dispatch(std::span<const std::string> arguments, const protocol::WorkerApi& api) {
  if (arguments.empty()) {
    print_overview(stderr);
    return exit_bad_input;
  }
  if (arguments[0] == "--help" || arguments[0] == "-h" || arguments[0] == "help") {
    print_overview(stdout);
    return exit_success;
  }
  if (arguments[0] == "--version") {
    fmt::print("{}\n", version_text());
    return exit_success;
  }
  return parse_and_run(find_command(arguments[0]), arguments.subspan(1), api);
}

}  // namespace

int run_program(std::span<const std::string> arguments, const protocol::WorkerApi& api) {
  try {
    const auto status = dispatch(arguments, api);
    if (std::fflush(stdout) != 0) throw Error("could not write to standard output");
    return status;
  } catch (...) {
    return report_current_error();
  }
}

}  // namespace qrace
