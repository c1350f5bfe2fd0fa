#pragma once

#include <optional>
#include <string>

#include "common/study/extension.hpp"
#include "scheduler/log/journal.hpp"

// Whether a log is this study's to go on with. Each function throws an InputError that names what differs.
namespace qrace {

/// A log that a study may go on with, and the candidates that the study adds to it.
struct FoundLog {
  Log log;
  study::SpaceChange change;
};

/// The log at the journal's place, without the journal's results; nothing if there is no such file yet.
/// The study may have new candidates only if it is to `extend` the race.
std::optional<FoundLog> find_log(const Journal& journal, const study::Study& given, bool extend);

/// Makes a logged study find its data and commands as the study now at `study_file` does.
void adopt_data_paths(study::Study& logged, const std::filesystem::path& study_file);

void check_same_setup(const Log& log, const std::string& data_fingerprint, const std::string& backend);

/// Refuses to begin a new log beside a journal that holds results.
void check_no_orphan(const Journal& journal);

/// The `--device` that trains as the race did. In format 1, "cuda" was LibTorch's engine.
std::string device_of(const Log& log);

/// The format that a race must begin in to take over a journal whose log is gone. For format 1, it gives the study that
/// format's seeds and split.
std::uint32_t adopt_format_of_orphan(study::Study& study, const Journal& journal);

}  // namespace qrace
