#pragma once

#include <filesystem>
#include <optional>

#include "common/io/file.hpp"

namespace qrace {

/// The right to write one log. The kernel holds it, so it dies with its owner and is never stale.
/// On a file system without locks everyone gets it, and LogWriter makes the older of two writers give way.
class WriterLock {
 public:
  /// Makes the file and its folder. Waits up to `seconds` for another writer to leave, then throws InputError.
  WriterLock(const std::filesystem::path& file, double seconds);
  WriterLock(const WriterLock&) = delete;
  /// Removes the file and its folder, unless that holds more.
  ~WriterLock();

 private:
  std::optional<io::File> file_;
};

/// Whether a WriterLock on the file is held; nothing where the file system cannot tell. It takes no lock itself.
std::optional<bool> is_locked(const std::filesystem::path& file);

}  // namespace qrace
