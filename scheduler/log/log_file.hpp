#pragma once

#include <filesystem>
#include <span>

#include "common/io/output_file.hpp"
#include "scheduler/log/log.hpp"

// The HDF5 file of a log, without its journal.
namespace qrace {

/// Writes `out`, which is to become `file`: the study's path is stored relative to that.
void write_log_file(const Log& log, io::OutputFile& out, const std::filesystem::path& file);

/// A CRC-32 of a log's losses, in the file's order, and its rank tables. HDF5 renews its own checksums when a tool
/// edits a dataset; this one stays, so `verify` sees edits that change no bound.
std::uint32_t seal_of(std::span<const double> losses, const RankTables& ranks);

/// A log that is damaged, or at odds with itself.
class DamagedLog : public InputError {
 public:
  DamagedLog(const std::filesystem::path& file, std::string_view problem)
      : InputError("{}: this log is damaged: {}", file.string(), problem) {}
};

/// Throws DamagedLog, or another InputError if the file is no log or has a newer format.
Log read_log_file(const std::filesystem::path& file);

}  // namespace qrace
