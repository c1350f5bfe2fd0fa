#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "common/protocol/messages.hpp"
#include "common/study/study.hpp"
#include "scheduler/race/race.hpp"

namespace qrace {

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

  static auto fields(auto& self) {
    return std::tie(self.run, self.seed, self.loss, self.seconds, self.finished_at, self.rank, self.start, self.ending);
  }
};

/// A run's training loss over time. Only a candidate's first few instances keep one.
struct Curve {
  RunId run;
  std::uint32_t epochs = 0;
  std::vector<float> losses;  ///< Point i of n is of epoch ⌈(i + 1) · epochs / n⌉, counting from 1.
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
};

/// A result as the journal keeps it. Changing its fields changes the journal's format.
struct Entry {
  LoggedRun run;
  std::uint32_t epochs = 0;
  std::vector<float> curve;
  std::string note;

  static auto fields(auto& self) { return std::tie(self.run, self.epochs, self.curve, self.note); }
};

/// Trims the result's curve and note, so that a log stays small beside its losses. Leaves `start` to the caller.
Entry make_entry(const protocol::Result& result, Seed seed, int rank, double finished_at);

void add_entry(Log& log, Entry entry);

/// A study's settings without the paths of its data.
Json meaning_of(const study::Study& study);

/// The same for two logs only if the same run means the same training in both.
std::uint64_t race_identity(const Log& log);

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
