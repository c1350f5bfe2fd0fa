#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "worker/data/spec.hpp"

namespace qrace::data {

/// What a spec comes to on its files.
struct Survey {
  struct File {
    std::filesystem::path path;
    std::vector<bool> passes;  ///< Which events pass the cuts; empty if there are none.
    std::size_t events = 0;    ///< How many do.
  };

  DataLayout layout;
  std::vector<File> files;  ///< Those of `path`, then those of `test_path`.
  std::size_t events = 0;
  std::size_t test_file_events = 0;  ///< The last of `events`.
  std::size_t test_size = 0;
  std::size_t holdout_size = 0;
  std::vector<std::int64_t> classes;
};

struct Source;
class Column;

/// The column of `bin_by` in one file. Throws SettingError.
Column bin_column(const Source& source, const std::string& text);

/// Looks at the shapes in the files, whose paths are relative to `directory`, and fills in the default sizes. Of the
/// values it reads only the columns of cuts, and the labels when the spec lists no classes. Throws InputError, and a
/// SettingError where one key is to blame. The default hold-out leaves `largest_train_size` events to train on.
Survey survey_data(const DataSpec& spec, const std::filesystem::path& directory, std::size_t largest_train_size = 0);

/// Reads a [data] table, surveys its files, and records the sizes and classes in `settings.resolved()`.
DataLayout read_layout(Settings& settings, const std::filesystem::path& directory);

}  // namespace qrace::data
