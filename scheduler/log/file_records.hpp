#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "scheduler/log/log.hpp"

namespace qrace {

/// Its body may have "fingerprints", "written" and "accepted", which add to a log's FileFacts.
inline constexpr std::string_view kFilesRecord = "files";

/// What a log says of the files that its commands name.
struct FileFacts {
  std::map<std::string, std::set<std::string>> fingerprints;  ///< The latest; several if workers may differ.
  std::set<std::string> written;                              ///< By the trainer.
  std::set<std::string> accepted;                             ///< Changed, and declared harmless.
};

/// Throws InputError if a record is malformed.
FileFacts file_facts(const Log& log);

}  // namespace qrace
