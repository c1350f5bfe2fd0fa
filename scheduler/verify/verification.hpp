#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/log/log.hpp"
#include "scheduler/race/audit.hpp"

namespace qrace {

struct Verification {
  std::optional<Log> log;  ///< Nothing if it contradicts itself too much to be read.
  /// A sentence for each way in which the log contradicts itself; none if it stands.
  std::vector<std::string> findings;
  /// What the losses prove, under a rule that certifies.
  std::optional<Audit> audit;
};

/// Checks all that a log claims against its losses and its study's text, without the schedule that chose the runs.
Verification verify(Log log);

/// The same, and the copies that the file holds for people. Throws InputError if it is no log, or of a newer format.
Verification verify_file(const std::filesystem::path& file);

}  // namespace qrace
