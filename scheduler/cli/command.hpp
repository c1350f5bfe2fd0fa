#pragma once

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <boost/program_options/variables_map.hpp>
#include <string_view>
#include <vector>

#include "common/base/error.hpp"
#include "common/protocol/worker_api.hpp"

namespace qrace {

namespace po = boost::program_options;

/// A command of the program. To add one, define its Command and list it in program.cpp.
struct Command {
  std::string_view name;
  std::string_view summary;
  /// Its required arguments in order, such as "STUDY". Each is a std::string under that name among the options.
  /// The last may end in "...", and is then a vector of one or more.
  std::vector<const char*> arguments;
  /// Adds its options. Every command has `--json` and `--help` already.
  void (*describe)(po::options_description& options);
  ExitStatus (*run)(const po::variables_map& options, const protocol::WorkerApi& api);
};

/// Prints a command's result to standard output, as JSON.
void print_json(const Json& result);

inline bool wants_json(const po::variables_map& options) { return options.contains("json"); }

}  // namespace qrace
