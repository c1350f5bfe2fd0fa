#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "common/io/file.hpp"

namespace qrace::io {

/// A file that appears whole at `commit`, or not at all: a reader or a crash finds the old one or the new.
/// A device or a pipe is written as it is. A failure throws MachineError.
class OutputFile {
 public:
  /// Until then it is `draft`, by default beside `file`.
  explicit OutputFile(const std::filesystem::path& file, const std::filesystem::path& draft = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();

  std::filesystem::path target_;  ///< Empty when there is no draft to rename or remove.
  File file_;
  std::string buffer_;
};

void write_whole(const std::filesystem::path& file, std::string_view bytes);

}  // namespace qrace::io
