#include "scheduler/log/resume.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "common/base/text.hpp"
#include "common/study/axis.hpp"
#include "common/study/sizes.hpp"
#include "scheduler/log/growth.hpp"
#include "scheduler/log/log_file.hpp"

namespace qrace {
namespace {

/// Adds a phrase for each key whose value differs.
void compare(const Json& was, const Json& now, const std::string& path, std::vector<std::string>& differences) {
  if (was == now) return;
  if (!was.is_object() || !now.is_object()) {
    const auto shown = [](const Json& value) { return value.is_null() ? "not set" : value.dump(); };
    differences.push_back(fmt::format("{} was {} and is now {}", path, shown(was), shown(now)));
    return;
  }
  std::set<std::string> keys;
  for (const auto* table : {&was, &now}) {
    for (const auto& item : table->items()) keys.insert(item.key());
  }
  for (const auto& key : keys) {
    compare(was.value(key, Json()), now.value(key, Json()), path.empty() ? key : fmt::format("{}.{}", path, key),
            differences);
  }
}

Json fixed_settings(const study::Study& study) {
  Json settings = meaning_of(study);
  settings["race"].erase(study::kConfirmRunsKey);  // Like a budget, it has no part in the race.
  for (const auto& key : free_keys(study.config.guarantee)) settings["guarantee"].erase(key);
  return settings;
}

std::string describe(const study::SpaceChange& change) {
  const auto& [lost, gained, blocks_lost, blocks_gained] = change;
  if (lost.empty() && gained.empty()) {
    return fmt::format("[[candidates]] lost {} and gained {}{}", counted(blocks_lost, "block"), blocks_gained.size(),
                       blocks_lost > 0 ? " (to widen a range, keep its block and add another)" : "");
  }
  std::vector<std::string> example;
  if (!lost.empty() && !gained.empty()) {
    compare(Json::parse(lost[0].parameters), Json::parse(gained[0].parameters), "", example);
  } else {
    example.push_back((lost.empty() ? gained : lost)[0].parameters);
  }
  return fmt::format("[[candidates]] lost {} and gained {} (the first: {})", counted(lost.size(), "candidate"),
                     gained.size(), fmt::join(example, ", "));
}

bool has_log(const Journal& journal) {
  const auto& file = journal.log_file();
  return exists(file) && !(is_regular_file(file) && is_empty(file));
}

/// The candidates as format 1 had them, in which a command's 0.0 was 0.
study::Study with_whole_floats_as_integers(study::Study study) {
  for (auto& candidate : study.candidates)
    candidate.parameters = study::canonical("", Json::parse(candidate.parameters)).dump();
  return study;
}

}  // namespace

std::optional<FoundLog> find_log(const Journal& journal, const study::Study& given, bool extend) {
  const auto& file = journal.log_file();
  if (!has_log(journal)) return {};
  Log log;
  try {
    log = read_log_file(file);
    // A resume would seal the edit in.
    if (const auto edited = edited_parts(file); !edited.empty()) {
      throw InputError("{}: {} was changed after qrace wrote this log", file.string(), edited.front());
    }
  } catch (const InputError& error) {
    throw InputError("{}; it is left as it is, so choose another --log", error.what());
  }
  const auto older = log.format == 1 ? std::optional(with_whole_floats_as_integers(given)) : std::nullopt;
  const auto& study = older ? *older : given;
  std::vector<std::string> differences;
  compare(fixed_settings(log.study), fixed_settings(study), "", differences);
  // Under other settings, the logged text may no longer be one that can be read.
  auto change = differences.empty() ? study::compare_spaces(log.study, study) : study::SpaceChange();
  if (change.shrinks()) differences.push_back(describe(change));
  if (!differences.empty()) {
    throw InputError(
        "{} is not the study of {}: {}; a resume may change only budgets and {}, so restore it or choose another --log",
        study.file.string(), file.string(), fmt::join(differences, "; "),
        fmt::join(free_keys(log.study.config.guarantee), ", "));
  }
  if (change.grows() && !extend) {
    throw InputError("{} is not the study of {}: {}; add --extend to race the new ones too, or choose another --log",
                     study.file.string(), file.string(), describe(change));
  }
  return FoundLog{std::move(log), std::move(change)};
}

void adopt_data_paths(study::Study& logged, const std::filesystem::path& study_file) {
  logged.file = study_file;
  auto& data = logged.settings.at("data");
  if (data.is_null()) return;
  const Json written = study::read_tables(study_file).value("data", Json::object());
  for (const char* key : study::kDataPathKeys) {
    if (written.contains(key)) data[key] = written[key];
  }
}

std::string device_of(const Log& log) { return log.format == 1 && log.backend == "cuda" ? "torch-cuda" : log.backend; }

void check_same_setup(const Log& log, const std::string& data_fingerprint, const std::string& backend) {
  if (data_fingerprint != log.data_fingerprint) {
    throw InputError(
        "{}: the values in its [data] are not those that the race began with (fingerprint {}, was {}); restore them",
        log.study.file.string(), data_fingerprint, log.data_fingerprint);
  }
  if (backend != device_of(log)) {
    throw InputError("the race began on the back end {0} and this would train on {1}; add --device {0}", device_of(log),
                     backend);
  }
}

std::uint32_t adopt_format_of_orphan(study::Study& study, const Journal& journal) {
  const auto is_old = [](const io::File& segment) { return format_of(segment) == 1 && holds_entries(segment); };
  if (has_log(journal) || std::ranges::none_of(journal.open_segments(), is_old)) return kLogFormat;
  if (Json& data = study.settings.at("data"); data.is_object()) {
    if (data.at("holdout_size") != 0 &&
        !study::parse_tables(study.file, study.text).at("data").contains("holdout_size")) {
      throw InputError("{} is of a race that had no hold-out; to salvage it, add holdout_size = 0 to [data]",
                       journal.folder().string());
    }
    data.erase(study::kSplitVersionKey);
  }
  study = with_whole_floats_as_integers(std::move(study));
  study.groups = {study::group_without_reserve(study.config.guarantee, study.candidates.size())};
  study::restore_salts(study);
  return 1;
}

void check_no_orphan(const Journal& journal) {
  if (std::ranges::none_of(journal.open_segments(), holds_entries)) return;
  throw InputError(
      "{} holds results of a race whose log is gone; remove it to start afresh, or keep them with --salvage",
      journal.folder().string());
}

}  // namespace qrace
