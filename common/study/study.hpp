#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/study/candidate.hpp"
#include "common/study/group.hpp"
#include "common/study/race_config.hpp"

namespace qrace::study {

class Block;
struct Space;

/// The `top_share` of a study that sets none, and whose candidates cannot be listed.
inline constexpr double kUsualTopShare = 0.01;

/// A study file, read and checked.
struct Study {
  std::filesystem::path file;  ///< As the user named it.
  std::string text;
  Seed seed = 1;
  RaceConfig config;
  std::optional<double> run_timeout;  ///< Seconds; a key of [race].
  /// All but the candidates, resolved: {"seed": …, "data": {…} or null, "guarantee": {…}, "race": {…}}.
  Json settings;
  /// Those that race, without duplicates; never empty. In a file's study they are its whole space, in the file's
  /// order, or the sample that `top_share` takes. A log's may have proposals and extensions too.
  std::vector<Candidate> candidates;
  std::vector<Group> groups;
  std::shared_ptr<const Space> space;  ///< Null in a study that was read from a log.
};

/// Its groups, or one without a reserve if it has none.
std::vector<Group> groups_of(const Study& study);

/// Whether its groups cover its candidates, and have numbers that a race could have.
bool groups_fit(const Study& study);

/// Gives each candidate its group's salt.
void restore_salts(Study& study);

/// The probability that all its certificates are true. It is the guarantee's, unless a race without a reserve was
/// extended.
double confidence_of(const Study& study);

/// What each candidate costs under `cheapest`; nothing without. Throws SettingError if one has no such cost.
std::vector<double> costs_of(const Guarantee& guarantee, std::span<const Candidate> candidates);

/// Reads the [data] table, which is null if the study has none, and looks at the shapes in its files, whose paths are
/// relative to `directory`. Returns the reader of candidates for those data.
using DataReader = std::function<CandidateReader(Settings* data, const std::filesystem::path& directory)>;

/// Throws an InputError that names the file, the line, the key and the cure.
Study read_study(const std::filesystem::path& file, const DataReader& read_data);

/// The [[candidates]] blocks of a study's text.
std::vector<Block> read_blocks(const Study& study, const CandidateReader& read_candidate);

/// The keys of [data] that say where its files are. They may change during a race, since the fingerprint may not.
inline constexpr std::array kDataPathKeys{"path", "test_path"};

/// A study file's tables as they are written, unchecked. Throws InputError if `text` is not TOML.
Json parse_tables(const std::filesystem::path& file, const std::string& text);
Json read_tables(const std::filesystem::path& file);

}  // namespace qrace::study
