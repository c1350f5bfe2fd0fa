#pragma once

#include <cstdint>
#include <optional>

#include "scheduler/cli/command.hpp"
#include "scheduler/coordinator/jobs.hpp"

// Options that several commands share. Each reader throws an InputError that names the option.
namespace qrace {

/// An option declared as a std::string that holds a whole number of at least 1.
std::optional<std::uint64_t> count_option(const po::variables_map& options, const std::string& name);

/// An option declared as a std::string that holds a duration; in seconds.
std::optional<double> duration_option(const po::variables_map& options, const std::string& name);

/// `--device`, `--trainers` and `--worker-timeout`, for the commands that train.
void describe_worker_options(po::options_description& options);
WorkerOptions read_worker_options(const po::variables_map& options, const std::filesystem::path& log_file);

}  // namespace qrace
