#include "scheduler/log/resume.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "common/base/text.hpp"
#include "common/study/axis.hpp"
#include "scheduler/log/log_file.hpp"

namespace qrace {
namespace {

constexpr std::string_view kCure = "a resume may change budgets only, so restore it or choose another --log";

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

std::vector<const study::Candidate*> only_in(const study::Study& study, const study::Study& other) {
  std::unordered_set<std::string_view> known;
  for (const auto& candidate : other.candidates) known.insert(candidate.parameters);
  std::vector<const study::Candidate*> rest;
  for (const auto& candidate : study.candidates) {
    if (!known.contains(candidate.parameters)) rest.push_back(&candidate);
  }
  return rest;
}

std::vector<std::string> differences_between(const study::Study& was, const study::Study& now) {
  std::vector<std::string> differences;
  compare(meaning_of(was), meaning_of(now), "", differences);
  const auto gone = only_in(was, now);
  const auto added = only_in(now, was);
  if (gone.empty() && added.empty()) return differences;

  std::vector<std::string> example;
  if (!gone.empty() && !added.empty()) {
    compare(Json::parse(gone[0]->parameters), Json::parse(added[0]->parameters), "", example);
  } else {
    example.push_back((gone.empty() ? added : gone)[0]->parameters);
  }
  differences.push_back(fmt::format("[[candidates]] lost {} and gained {} (the first: {})",
                                    counted(gone.size(), "candidate"), added.size(), fmt::join(example, ", ")));
  return differences;
}

/// The candidates as format 1 had them, in which a command's 0.0 was 0.
study::Study with_whole_floats_as_integers(study::Study study) {
  for (auto& candidate : study.candidates)
    candidate.parameters = study::canonical("", Json::parse(candidate.parameters)).dump();
  return study;
}

}  // namespace

std::optional<Log> find_log(const Journal& journal, const study::Study& given) {
  const auto& file = journal.log_file();
  if (!exists(file) || (is_regular_file(file) && is_empty(file))) return {};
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
  if (const auto differences = differences_between(log.study, study); !differences.empty()) {
    throw InputError("{} is not the study of {}: {}; {}", study.file.string(), file.string(),
                     fmt::join(differences, "; "), kCure);
  }
  // The log's order of candidates stays, since its runs refer to it.
  log.study.file = study.file;
  log.study.text = study.text;
  log.study.settings = study.settings;
  std::unordered_map<std::string_view, std::string_view> cohort_keys;
  for (const auto& candidate : study.candidates) cohort_keys[candidate.parameters] = candidate.cohort_key;
  for (auto& candidate : log.study.candidates) candidate.cohort_key = cohort_keys.at(candidate.parameters);
  return log;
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

void check_same_setup(const Log& log, const std::string& data_fingerprint, const std::string& backend) {
  if (data_fingerprint != log.data_fingerprint) {
    throw InputError(
        "{}: the values in its [data] are not those that the race began with (fingerprint {}, was {}); restore them",
        log.study.file.string(), data_fingerprint, log.data_fingerprint);
  }
  if (backend != log.backend) {
    throw InputError("the race began on the back end {0} and this would train on {1}; add --device {0}", log.backend,
                     backend);
  }
}

void check_no_orphan(const Journal& journal) {
  if (std::ranges::none_of(journal.open_segments(), holds_entries)) return;
  throw InputError(
      "{} holds results of a race whose log is gone; remove it to start afresh, or keep them with --salvage",
      journal.folder().string());
}

}  // namespace qrace
