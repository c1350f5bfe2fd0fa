#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/io/output_file.hpp"
#include "scheduler/log/log.hpp"

// The HDF5 file of a log, without its journal.
namespace qrace {

/// Writes `out`, which is to become `file`: the study's path is stored relative to that.
void write_log_file(const Log& log, io::OutputFile& out, const std::filesystem::path& file);

/// The datasets and attributes that were changed after qrace wrote the log. Format 1 has no seals that name them.
std::vector<std::string> edited_parts(const std::filesystem::path& file);

/// A log that is damaged, or at odds with itself.
class DamagedLog : public InputError {
 public:
  DamagedLog(const std::filesystem::path& file, std::string_view problem)
      : InputError("{}: this log is damaged: {}", file.string(), problem) {}
};

/// Throws DamagedLog, or another InputError if the file is no log or has a newer format.
Log read_log_file(const std::filesystem::path& file);

}  // namespace qrace
