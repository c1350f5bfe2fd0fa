#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "worker/data/cells.hpp"

namespace qrace::data {

/// The files that paths and globs name, relative to `directory`. A glob's files come in the order of their names'
/// bytes. Throws a SettingError for `key`.
std::vector<std::filesystem::path> find_files(std::span<const std::string> paths,
                                              const std::filesystem::path& directory, std::string_view key);

/// One open file, with the columns that a spec names. All have as many events.
struct Source {
  /// Reads no values. `key` is the setting that named the file. Throws SettingError.
  Source(const std::filesystem::path& path, std::string_view key, const DataSpec& spec);

  std::size_t events() const { return inputs[0].events(); }

  /// Which events pass the spec's cuts; empty if it has none. NaN passes no comparison. Throws InputError.
  std::vector<bool> select(const DataSpec& spec) const;

  /// Any other column of the file. Throws a SettingError for `key`, also if it has not one row for each event.
  Column column(const std::string& text, std::string_view key) const;

  H5::H5File file;
  bool events_last = false;
  std::vector<Column> inputs;
  std::vector<Column> scalars;
  std::vector<Column> targets;
  std::vector<Column> weight;  ///< One or none.
};

/// The values that the columns together have for an event.
std::size_t width_of(std::span<const Column> columns);

}  // namespace qrace::data
