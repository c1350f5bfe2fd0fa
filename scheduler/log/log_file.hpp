#pragma once

#include <filesystem>

#include "scheduler/log/log.hpp"

// The HDF5 file of a log, without its journal.
namespace qrace {

/// Writes `draft`, which is to be renamed to `file`: the study's path is stored relative to that.
void write_log_file(const Log& log, const std::filesystem::path& draft, const std::filesystem::path& file);

/// Throws InputError if the file is no log, is damaged or inconsistent, or has a newer format.
Log read_log_file(const std::filesystem::path& file);

}  // namespace qrace
