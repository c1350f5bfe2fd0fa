#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "common/file.hpp"

namespace qrace {

/// Throws InputError if writing `file` would destroy what a race is made of: a log or other HDF5 file, a journal, or a
/// study. `option` names the culprit in the message.
void check_output(const std::filesystem::path& file, std::string_view option, const std::filesystem::path& study);

/// A file that appears whole at `commit`, or not at all. A device or a pipe is written as it is.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& file);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);
  void commit();

 private:
  std::filesystem::path target_;  ///< Empty when there is no draft to rename or remove.
  File file_;
  std::string buffer_;
};

void write_whole(const std::filesystem::path& file, std::string_view text);

}  // namespace qrace
