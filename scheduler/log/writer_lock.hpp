#pragma once

#include <filesystem>
#include <future>
#include <optional>

#include "common/io/file.hpp"

namespace qrace {

/// The right to write one log. The kernel holds it, so it dies with its owner, except that an NFSv3 server keeps the
/// lock of a node that has crashed. So the owner also names its host in the file and touches it every second, and a
/// writer on another host takes over from one that has fallen silent.
/// On a file system without locks everyone gets it. In both cases LogWriter makes the older of two writers give way.
class WriterLock {
 public:
  /// Makes the file and its folder. Waits up to `seconds` for a live writer to leave, then throws InputError. An owner
  /// on another host counts as dead once it has been silent for `silence` seconds.
  WriterLock(const std::filesystem::path& file, double seconds, double silence = 30);
  WriterLock(const WriterLock&) = delete;
  /// Removes the file and its folder, unless that holds more.
  ~WriterLock();

 private:
  std::optional<io::File> file_;
  std::promise<void> released_;
  std::future<void> heartbeat_;
};

/// Whether the WriterLock on the file has a live owner, as far as can be told at a glance. It takes no lock itself.
bool has_live_owner(const std::filesystem::path& file);

}  // namespace qrace
