#include "scheduler/log/log_file.hpp"

#include <algorithm>

#include "common/io/hdf5_archive.hpp"
#include "common/io/hdf5_seals.hpp"
#include "scheduler/log/log_extras.hpp"
#include "scheduler/log/run_set.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "qrace log";

/// The parts of a Log whose stored form differs from the one in memory.
struct Stored {
  std::string study_file;
  std::string settings;
  std::string groups;
  std::string status;
  std::int64_t winner = -1;
  double loss_bound = 0;
  double floor = 0;
  std::vector<std::int64_t> round_winners;
  std::vector<std::uint32_t> more_rank_lengths;
  RankTables more_ranks;  ///< One after another.
  std::vector<std::uint32_t> curve_points;
  std::vector<float> curve_losses;
};

/// Calls `visit` with the name of each count in a Summary, and a pointer to it.
void summary_counts(const auto& visit) {
  visit("runs", &Summary::runs);
  visit("rounds", &Summary::rounds);
  visit("survivors", &Summary::survivors);
  visit("parked", &Summary::parked);
}

study::RaceConfig config_of(const Json& settings) {
  Settings guarantee(settings.at("guarantee"), "[guarantee]");
  Settings race(settings.at("race"), "[race]");
  return study::read_race_config(guarantee, race);
}

/// The layout, for writing and for reading. Returns the groups to which the writer adds what only people read.
auto transfer(const auto& root, auto& log, auto& stored, std::uint32_t format) {
  const auto study = root.group("study");
  study.attribute("file", stored.study_file);
  study.attribute("text", log.study.text);
  study.attribute("settings", stored.settings);
  study.attribute("data_fingerprint", log.data_fingerprint);
  study.attribute("backend", log.backend);
  if (format >= 2) {
    study.attribute("begun_in_format", log.format);
    study.attribute("identity", log.identity);
    study.attribute("groups", stored.groups);
  }
  const bool maximizes = study::maximizes(config_of(Json::parse(stored.settings)).guarantee);

  const auto candidates = root.group("candidates");
  candidates.column("name", log.study.candidates, &study::Candidate::name);
  candidates.column("parameters", log.study.candidates, &study::Candidate::parameters);
  candidates.column("axes", log.study.candidates, &study::Candidate::axes);
  candidates.column("weights", log.study.candidates, &study::Candidate::weight_count);
  candidates.column("runs", log.standing.candidates, &CandidateStanding::runs);
  loss_column(candidates, "ceiling", log.standing.candidates, &CandidateStanding::ceiling, maximizes);
  loss_column(candidates, "floor", log.standing.candidates, &CandidateStanding::floor, maximizes);
  loss_column(candidates, "score", log.standing.candidates, &CandidateStanding::score, maximizes);
  candidates.column("fate", log.standing.candidates, &CandidateStanding::fate);
  candidates.column("last_round", log.standing.candidates, &CandidateStanding::last_round);

  const auto runs = root.group("runs");
  run_columns(runs, log.runs, format, maximizes);

  const auto certificate = root.group("certificate");
  const auto rounds = root.group("rounds");
  certificate.attribute("status", stored.status);
  certificate.attribute("winner", stored.winner);
  certificate.attribute("loss_bound", stored.loss_bound);
  certificate.attribute("floor", stored.floor);
  certificate.column("ceiling_rank", log.standing.ranks.ceiling);
  certificate.column("floor_rank", log.standing.ranks.floor);
  if (format >= 2) {
    certificate.column("more_rank_lengths", stored.more_rank_lengths);
    certificate.column("more_ceiling_ranks", stored.more_ranks.ceiling);
    certificate.column("more_floor_ranks", stored.more_ranks.floor);
  }
  summary_counts([&](const char* name, auto number) {
    certificate.attribute(name, log.standing.summary.*number);
    rounds.column(name, log.standing.rounds, [&](auto& round) -> auto& { return round.summary.*number; });
  });
  const auto bound_of = [](auto& round) -> auto& { return round.summary.loss_bound; };
  const auto floor_of = [](auto& round) -> auto& { return round.summary.floor; };
  loss_column(rounds, "loss_bound", log.standing.rounds, bound_of, maximizes);
  loss_column(rounds, "floor", log.standing.rounds, floor_of, maximizes);
  loss_column(rounds, "threshold", log.standing.rounds, &Round::threshold, maximizes);
  rounds.column("winner", stored.round_winners);

  const auto starts = root.group("starts");
  starts.column("unix_time", log.starts, &Start::unix_time);
  starts.column("seconds", log.starts, &Start::seconds);
  starts.column("workers", log.starts, &Start::workers);
  starts.column("slots", log.starts, &Start::slots);
  starts.column("max_runs", log.starts, &Start::max_runs);
  starts.column("versions", log.starts, &Start::versions);
  starts.column("placement", log.starts, &Start::placement);

  const auto curves = root.group("curves");
  run_ids(curves, log.curves);
  curves.column("epochs", log.curves, &Curve::epochs);
  curves.column("points", stored.curve_points);
  curves.column("loss", stored.curve_losses);

  const auto notes = root.group("notes");
  run_ids(notes, log.notes);
  notes.column("text", log.notes, &Note::text);
  return std::pair(runs, certificate);
}

fs::path folder_of(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file)).parent_path(); }

std::int64_t stored_winner(const Summary& summary) { return summary.winner ? std::int64_t{*summary.winner} : -1; }

Stored to_stored(const Log& log, const fs::path& file) {
  const auto& summary = log.standing.summary;
  // Relative, so that a folder with both the study and the log can move.
  const auto study = fs::absolute(log.study.file);
  Json groups = Json::array();
  for (const auto& group : study::groups_of(log.study)) groups.push_back(study::group_json(group));
  Stored stored{(fs::proximate(study.parent_path(), folder_of(file)) / study.filename()).lexically_normal().string(),
                log.study.settings.dump(), groups.dump(), std::string(name_of(summary.status)), stored_winner(summary)};
  stored.loss_bound = study::oriented(log.study.config.guarantee, summary.loss_bound);
  stored.floor = study::oriented(log.study.config.guarantee, summary.floor);
  for (const auto& round : log.standing.rounds) stored.round_winners.push_back(stored_winner(round.summary));
  for (const auto& [ceiling, floor] : log.standing.more_ranks) {
    stored.more_rank_lengths.push_back(floor.size());
    stored.more_ranks.ceiling.insert(stored.more_ranks.ceiling.end(), ceiling.begin(), ceiling.end());
    stored.more_ranks.floor.insert(stored.more_ranks.floor.end(), floor.begin(), floor.end());
  }
  for (const auto& curve : log.curves) {
    stored.curve_points.push_back(curve.losses.size());
    stored.curve_losses.insert(stored.curve_losses.end(), curve.losses.begin(), curve.losses.end());
  }
  return stored;
}

void require(bool condition, std::string_view problem) {
  if (!condition) throw Error("{}", problem);
}

void restore_groups(study::Study& study, const Stored& stored) {
  for (const Json& group : stored.groups.empty() ? Json::array() : Json::parse(stored.groups)) {
    study.groups.push_back(study::group_from_json(group));
  }
  study.groups = study::groups_of(study);
  require(study::groups_fit(study), "its groups do not fit its candidates");
  study::restore_salts(study);
}

void restore_study(study::Study& study, const Stored& stored, const fs::path& file) {
  study.file = fs::proximate((folder_of(file) / stored.study_file).lexically_normal());
  study.settings = Json::parse(stored.settings);
  study.seed = study.settings.at("seed");
  study.config = config_of(study.settings);
  Settings race(study.settings.at("race"), "[race]");
  if (race.has("run_timeout")) study.run_timeout = race.number("run_timeout", kPositive);
  restore_groups(study, stored);
}

void restore(Log& log, const Stored& stored) {
  const auto restore_winner = [&](Summary& summary, std::int64_t winner) {
    require(winner < std::ssize(log.study.candidates), "a winner is no candidate");
    if (winner >= 0) summary.winner = winner;
  };
  auto& standing = log.standing;
  const auto* status = std::ranges::find(kStatusNames, stored.status);
  require(status != kStatusNames.end(), "its status is unknown");
  standing.summary.status = static_cast<Status>(status - kStatusNames.begin());
  restore_winner(standing.summary, stored.winner);
  standing.summary.loss_bound = study::oriented(log.study.config.guarantee, stored.loss_bound);
  standing.summary.floor = study::oriented(log.study.config.guarantee, stored.floor);
  require(stored.round_winners.size() == standing.rounds.size(), "the columns of /rounds differ in length");
  for (std::size_t i = 0; i < standing.rounds.size(); ++i) {
    restore_winner(standing.rounds[i].summary, stored.round_winners[i]);
  }

  std::span ceilings(stored.more_ranks.ceiling);
  std::span floors(stored.more_ranks.floor);
  for (const auto length : stored.more_rank_lengths) {
    require(length <= std::min(ceilings.size(), floors.size()), "its rank tables are too short");
    standing.more_ranks.push_back(
        {{ceilings.begin(), ceilings.begin() + length}, {floors.begin(), floors.begin() + length}});
    ceilings = ceilings.subspan(length);
    floors = floors.subspan(length);
  }

  require(stored.curve_points.size() == log.curves.size(), "the columns of /curves differ in length");
  std::span losses(stored.curve_losses);
  for (std::size_t i = 0; i < log.curves.size(); ++i) {
    require(stored.curve_points[i] <= losses.size(), "/curves/loss is too short");
    log.curves[i].losses.assign(losses.begin(), losses.begin() + stored.curve_points[i]);
    losses = losses.subspan(stored.curve_points[i]);
  }
}

/// Checks what the rest of the program takes for granted. Whether the certificate follows is for `verify` to say.
void check_consistency(const Log& log) {
  const auto count = log.study.candidates.size();
  require(count > 0 && count == log.standing.candidates.size(), "the columns of /candidates differ in length");
  require(!log.starts.empty(), "/starts is empty");
  RunSet seen;
  std::vector<std::uint32_t> counted(count);
  for (const auto& run : log.runs) {
    require(run.run.candidate < count && run.run.instance < study::kMostInstances,
            "a run is of no known candidate or instance");
    require(static_cast<std::size_t>(run.ending) < protocol::kEndingNames.size(), "a run has an unknown ending");
    require(static_cast<std::size_t>(run.engine) < protocol::kDeviceNames.size(), "a run has an unknown engine");
    require(seen.insert(run.run), "a run is listed twice");
    counted[run.run.candidate] += is_counted(log, run);
  }
  for (std::size_t i = 0; i < count; ++i) {
    require(counted[i] == log.standing.candidates[i].runs, "a counted run is missing from /runs");
    require(static_cast<std::size_t>(log.standing.candidates[i].fate) < kFateNames.size(), "a fate is unknown");
  }
  for (const auto& note : log.notes) require(note.run.candidate < count, "a note is of no known candidate");
}

std::uint32_t read_format(const io::ArchiveReader& root, const fs::path& file) {
  std::string format;
  if (root.has_attribute("format")) root.attribute("format", format);
  if (format != kFormat) throw InputError("{}: this HDF5 file is not a qrace log", file.string());
  std::uint32_t version = 0;
  root.attribute("format_version", version);
  if (version > kLogFormat) {
    throw InputError("{}: this log has format {}, and this qrace reads up to {}; use a newer qrace", file.string(),
                     version, kLogFormat);
  }
  return version;
}

}  // namespace

void write_log_file(const Log& log, io::OutputFile& out, const fs::path& file) {
  const auto stored = to_stored(log, file);
  io::write_archive(out, [&](const io::ArchiveWriter& root) {
    root.attribute("format", std::string(kFormat));
    root.attribute("format_version", kLogFormat);
    const auto [runs, certificate] = transfer(root, log, stored, kLogFormat);
    write_extras(root, log);
    runs.column("counted", log.runs, [&](const LoggedRun& run) -> std::uint8_t { return is_counted(log, run); });
    certificate.attribute("guarantee", log.study.settings.at("guarantee").dump());
    if (stored.winner >= 0) certificate.attribute("winner_name", log.study.candidates[stored.winner].name);
    io::write_seals(root.handle());
  });
}

std::vector<std::string> edited_parts(const fs::path& file) {
  const auto archive = io::open_hdf5(file);
  const auto root = archive.openGroup("/");
  try {
    return read_format(io::ArchiveReader(root), file) >= 2 ? io::broken_seals(root) : std::vector<std::string>();
  } catch (const Error& error) {
    throw DamagedLog(file, error.what());
  }
}

Log read_log_file(const fs::path& file) {
  const auto archive = io::open_hdf5(file);
  try {
    const io::ArchiveReader root(archive.openGroup("/"));
    const auto format = read_format(root, file);
    Log log{.format = format};
    Stored stored;
    transfer(root, log, stored, format);
    restore_study(log.study, stored, file);
    if (format >= 2) read_extras(root, log);
    restore(log, stored);
    check_consistency(log);
    log.identity = race_identity(log);
    return log;
  } catch (const SettingError& error) {
    throw DamagedLog(file, error.what());
  } catch (const InputError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (...) {
    throw DamagedLog(file, current_error().message);
  }
}

}  // namespace qrace
