#pragma once

#include <optional>
#include <string>

#include "scheduler/log/journal.hpp"

// Whether a log is this study's to go on with. Each function throws an InputError that names what differs.
namespace qrace {

/// The log at the journal's place, without the journal's results; nothing if there is no such file yet.
std::optional<Log> find_log(const Journal& journal, const study::Study& study);

/// Makes a logged study find its data and commands as the study now at `study_file` does.
void adopt_data_paths(study::Study& logged, const std::filesystem::path& study_file);

void check_same_setup(const Log& log, const std::string& data_fingerprint, const std::string& backend);

/// Refuses to begin a new log beside a journal that holds results.
void check_no_orphan(const Journal& journal);

}  // namespace qrace
