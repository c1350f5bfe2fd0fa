#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/study/candidate.hpp"
#include "common/study/race_config.hpp"

namespace qrace::study {

/// A study file, read and checked.
struct Study {
  std::filesystem::path file;  ///< As the user named it.
  std::string text;
  Seed seed = 1;
  RaceConfig config;
  std::optional<double> run_timeout;  ///< Seconds; a key of [race].
  /// All but the candidates, resolved: {"seed": …, "data": {…} or null, "guarantee": {…}, "race": {…}}.
  Json settings;
  std::vector<Candidate> candidates;  ///< In the file's order, without duplicates; never empty.
};

/// Reads the [data] table, which is null if the study has none, and looks at the shapes in its files, whose paths are
/// relative to `directory`. Returns the reader of candidates for those data.
using DataReader = std::function<CandidateReader(Settings* data, const std::filesystem::path& directory)>;

/// Throws an InputError that names the file, the line, the key and the cure.
Study read_study(const std::filesystem::path& file, const DataReader& read_data);

/// The keys of [data] that say where its files are. They may change during a race, since the fingerprint may not.
inline constexpr std::array kDataPathKeys{"path", "test_path"};

/// A study file's tables as they are written, unchecked. Throws InputError if `text` is not TOML.
Json parse_tables(const std::filesystem::path& file, const std::string& text);
Json read_tables(const std::filesystem::path& file);

}  // namespace qrace::study
