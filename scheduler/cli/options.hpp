#pragma once

#include <cstdint>
#include <optional>

#include "scheduler/cli/command.hpp"
#include "scheduler/coordinator/jobs.hpp"

// Options that several commands share. Each reader throws an InputError that names the option.
namespace qrace {

/// The value of an option, which `--help` calls `name`.
inline po::typed_value<std::string>* text_value(const char* name) { return po::value<std::string>()->value_name(name); }

/// In the current directory: "energy.log.h5" for "studies/energy.toml".
inline std::filesystem::path default_log_file(const std::filesystem::path& study) {
  return study.stem().string() + ".log.h5";
}

/// An option declared as a std::string that holds a whole number of at least 1.
std::optional<std::uint64_t> count_option(const po::variables_map& options, const std::string& name);

/// An option declared as a std::string that holds a duration; in seconds.
std::optional<double> duration_option(const po::variables_map& options, const std::string& name);

/// `--device`, `--trainers` and `--worker-timeout`, for the commands that train.
void describe_worker_options(po::options_description& options);
WorkerOptions read_worker_options(const po::variables_map& options, const std::filesystem::path& log_file);

}  // namespace qrace
