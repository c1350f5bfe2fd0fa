#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/log/log.hpp"

namespace qrace {

/// For each path that the study's commands name: the fingerprints that workers found there, each with a rank that did.
using FoundFiles = std::map<std::string, std::map<std::string, int>>;

/// Keeps a race to the trainer that it began with. Losses from before and after an edit of a script are not draws from
/// one distribution, so no certificate holds over both.
///
/// A file that changes while the race trains is taken for one that the trainer writes, and is no longer compared.
/// The exceptions are source code, and settings that stayed the same through the first trainings.
class TrainerFiles {
 public:
  /// Compares what the workers have `found` with the log. Throws InputError if a file has changed, or differs between
  /// workers, and is not `accepted`.
  TrainerFiles(const Log& log, const FoundFiles& found, std::span<const std::string> accepted);

  /// What to log at this start; nothing if the log knows it all.
  std::optional<Record> news() const;
  bool has_accepted_change() const { return news_.contains("accepted"); }

  /// Call it often, and before results are logged, with the race's counted runs. Returns what to log if the trainer has
  /// written files, and throws InputError if one of the others was edited.
  std::optional<Record> look(double now, std::uint64_t runs);

 private:
  using Stamp = std::optional<std::pair<std::filesystem::file_time_type, std::uintmax_t>>;

  void compare(const std::string& name, const std::map<std::string, int>& found, bool is_accepted);
  Stamp stamp_of(const std::string& name) const;

  std::filesystem::path folder_;
  std::map<std::string, std::set<std::string>> known_;
  std::set<std::string> accepted_;
  std::map<std::string, Stamp> watched_;
  Json news_ = Json::object();
  double next_look_ = 0;
};

}  // namespace qrace
