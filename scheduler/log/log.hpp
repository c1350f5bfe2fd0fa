#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/protocol/messages.hpp"
#include "common/study/study.hpp"
#include "scheduler/race/race.hpp"

namespace qrace {

/// The format of the logs and journals that this qrace writes.
inline constexpr std::uint32_t kLogFormat = 2;

/// A finished training, whether the race counted it or not.
struct LoggedRun {
  RunId run;
  Seed seed = 0;
  double loss = kInfinity;
  float seconds = 0;
  float finished_at = 0;  ///< Seconds into its start.
  std::int32_t rank = 0;
  std::uint32_t start = 0;
  protocol::Ending ending = protocol::Ending::trained;
  protocol::Device engine = protocol::Device::automatic;  ///< `automatic` if it was none of ours, or is not known.
};

/// A result that no longer stands. The same run may be among the log's runs again, trained anew.
struct VoidedRun : LoggedRun {
  std::uint32_t record = 0;  ///< The one that voided it.
};

/// A fact of the race that is not a result. All of it is logged at once, or none.
struct Record {
  std::string kind;
  Json body = Json::object();           ///< JSON has no infinity and no NaN: they are stored as null.
  std::vector<RunId> voids;             ///< The results that it takes out of the log's runs.
  std::vector<study::Candidate> added;  ///< The candidates that it puts at the end of the log's.
  std::uint32_t start = 0;
  std::uint64_t position = 0;  ///< How many of the log's runs, as they are now, came before it.
};

/// A run's training loss over time. Only a candidate's first few instances keep one.
struct Curve {
  RunId run;
  std::uint32_t epochs = 0;
  std::vector<float> losses;  ///< Point i of n is of epoch ⌈(i + 1) · epochs / n⌉, counting from 1.
};

/// What is plotted of a run's predictions: see DataSummary. Only a candidate's first few instances have one.
struct Profile {
  RunId run;
  std::vector<float> values;
};

/// Why a run failed.
struct Note {
  RunId run;
  std::string text;
};

/// One `qrace run`: the first, or a resume.
struct Start {
  std::int64_t unix_time = 0;
  double seconds = 0;
  std::uint32_t workers = 0;
  std::uint32_t slots = 0;
  std::uint64_t max_runs = 0;  ///< 0 without a budget.
  std::string versions;
  std::string placement;
};

/// All that is known of a race. docs/formats.md describes its files.
struct Log {
  study::Study study;
  std::string data_fingerprint;
  std::string backend;
  std::vector<Start> starts;
  std::deque<LoggedRun> runs;  ///< In order of arrival; no two have the same RunId.
  std::vector<Curve> curves;
  std::vector<Note> notes;
  Standing standing;
  std::vector<Record> records;  ///< In order of arrival.
  std::vector<VoidedRun> voided;
  /// By name, one value for each of `runs`: NaN where a run gave none.
  std::map<std::string, std::vector<double>, std::less<>> metrics;
  std::uint32_t format = kLogFormat;  ///< The one that the race began in, which fixes its seeds and splits.
  std::uint64_t identity = 0;         ///< See race_identity; 0 until it is fixed.
  std::vector<Profile> profiles;
};

/// A result as the journal keeps it.
struct Entry {
  LoggedRun run;
  std::uint32_t epochs = 0;
  std::vector<float> curve;
  std::string note;
  std::vector<protocol::Metric> metrics;
  std::vector<float> profile;
};

/// Trims the result's curve and note, so that a log stays small beside its losses. Leaves `start` to the caller.
Entry make_entry(const protocol::Result& result, Seed seed, int rank, double finished_at);

void add_entry(Log& log, Entry entry);

/// Sets the record's position, and its start to the log's last; voids its runs, and adds its candidates. The caller
/// renews the log's standing. Once a LogWriter has the log, use its `append`.
void add_record(Log& log, Record record);

std::vector<const Record*> records_of(const Log& log, std::string_view kind);

/// A record's body as it is stored.
std::string body_text(const Record& record);

/// A study's settings without the paths of its data.
Json meaning_of(const study::Study& study);

/// A hash of the study, the data and the back end as the race began. It ties a journal to its log, and stays the same
/// when the race gains candidates or changes a setting.
std::uint64_t race_identity(const Log& log);

Seed seed_of(const Log& log, RunId run);

inline bool is_counted(const Log& log, const LoggedRun& run) {
  return run.run.instance < log.standing.candidates[run.run.candidate].runs;
}

/// Each candidate's counted losses, in instance order.
std::vector<std::vector<double>> counted_losses(const Log& log);

/// Whether no resume would train any more.
bool is_final(Status status);

/// The race after all the log's runs, under the budget of its last start.
std::unique_ptr<Race> resume_race(const Log& log);

/// Reads a race as it stands, finished or not, from its HDF5 file and its journal. It writes nothing and takes no lock,
/// so it is safe at any moment. Throws InputError if either is damaged or of a newer format.
Log read_log(const std::filesystem::path& file);

}  // namespace qrace
