#include "scheduler/coordinator/trainer_files.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <fstream>

#include "common/base/clock.hpp"
#include "common/io/fingerprint.hpp"
#include "scheduler/log/file_records.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;

/// Looking takes at most one part in this many of the time.
constexpr double kRestPerLook = 100;
constexpr std::uint64_t kRunsToShowWrites = 16;
constexpr std::array kSourceExtensions{".py",  ".sh",  ".bash", ".r",  ".jl", ".m",   ".c",  ".cc",
                                       ".cxx", ".cpp", ".pl",   ".rb", ".js", ".lua", ".jar"};
constexpr std::array kSettingsExtensions{".yaml", ".yml", ".toml", ".json", ".ini", ".cfg", ".conf", ".gin", ".xml"};

bool has_extension(const fs::path& file, std::span<const char* const> extensions) {
  return std::ranges::find(extensions, boost::to_lower_copy(file.extension().string())) != extensions.end();
}

/// On some file systems every file is executable, so the mode does not tell.
bool is_program(const fs::path& file) {
  std::string head(4, '\0');
  std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
  return has_extension(file, kSourceExtensions) || head.starts_with("#!") || head == "\177ELF";
}

[[noreturn]] void refuse(const std::string& name, std::string_view what_happened) {
  throw InputError(
      "{0}, which the study's \"command\" names, {1}. A certificate holds for one trainer only: restore the "
      "file, or choose another --log. If the difference cannot affect a loss, give `qrace run` the option "
      "--accept-changed {0}",
      name, what_happened);
}

}  // namespace

TrainerFiles::TrainerFiles(const Log& log, const FoundFiles& found, std::span<const std::string> accepted)
    : folder_(absolute(log.study.file).parent_path()) {
  auto facts = file_facts(log);
  known_ = std::move(facts.fingerprints);
  accepted_ = std::move(facts.accepted);
  // A path may be written as in the study, or from where the user stands.
  const auto is_same = [&](const std::string& given, const std::string& name) {
    std::error_code ignored;
    return fs::path(given).lexically_normal() == name || fs::equivalent(given, folder_ / name, ignored);
  };
  for (const auto& given : accepted) {
    if (std::ranges::none_of(found, [&](const auto& file) { return is_same(given, file.first); })) {
      throw InputError("--accept-changed is \"{}\", and no \"command\" of the study names that file", given);
    }
  }
  for (const auto& file : found) {
    if (facts.written.contains(file.first)) continue;
    compare(file.first, file.second,
            std::ranges::any_of(accepted, [&](const auto& given) { return is_same(given, file.first); }));
    watched_[file.first] = stamp_of(file.first);
  }
}

void TrainerFiles::compare(const std::string& name, const std::map<std::string, int>& found, bool is_accepted) {
  std::set<std::string> now;
  for (const auto& [fingerprint, rank] : found) now.insert(fingerprint);
  const auto& before = known_[name];
  if (now.empty() == before.empty() && std::ranges::includes(before, now)) return;
  if (!before.empty() || now.size() > 1) {
    if (!is_accepted && now.empty()) refuse(name, "is gone");
    if (!is_accepted && now.size() == 1) refuse(name, "has changed since the race began");
    if (!is_accepted)
      refuse(name, fmt::format("differs between ranks {} and {}", found.begin()->second, found.rbegin()->second));
    news_["accepted"].push_back(name);
    accepted_.insert(name);
  }
  news_["fingerprints"][name] = known_[name] = now;
}

std::optional<Record> TrainerFiles::news() const {
  return news_.empty() ? std::nullopt : std::optional(Record{.kind = std::string(kFilesRecord), .body = news_});
}

std::optional<Record> TrainerFiles::look(double now, std::uint64_t runs) {
  if (now < next_look_) return {};
  const Stopwatch watch;
  Record record{.kind = std::string(kFilesRecord)};
  for (auto& [name, stamp] : watched_) {
    // A file that is missing for a while makes runs fail, and the triage sees to those.
    const auto latest = stamp_of(name);
    if (!latest || latest == stamp) continue;
    const auto file = folder_ / name;
    const auto& before = known_[name];
    const bool is_input = is_program(file) || (runs >= kRunsToShowWrites && !accepted_.contains(name) &&
                                               has_extension(file, kSettingsExtensions));
    if (before.empty() || !is_input) {
      record.body["written"].push_back(name);
    } else if (const auto fingerprint = io::fingerprint(file); !fingerprint.empty() && !before.contains(fingerprint)) {
      refuse(name, "has changed during the race");
    }
    stamp = latest;
  }
  next_look_ = now + kRestPerLook * watch.seconds();
  if (record.body.empty()) return {};
  for (const auto& name : record.body["written"]) watched_.erase(name.get<std::string>());
  return record;
}

TrainerFiles::Stamp TrainerFiles::stamp_of(const std::string& name) const {
  std::error_code error;
  const auto size = file_size(folder_ / name, error);
  return error ? std::nullopt : Stamp({last_write_time(folder_ / name, error), size});
}

}  // namespace qrace
