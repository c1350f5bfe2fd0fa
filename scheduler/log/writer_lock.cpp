#include "scheduler/log/writer_lock.hpp"

#include <fcntl.h>

#include <cerrno>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/platform/signals.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;

constexpr double kLongestPause = 0.2;

// Locks on the open file description, unlike flock(2), can be probed, and unlike plain POSIX locks they do not vanish
// when another part of the process closes the file.
struct flock whole_file() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) return;
  if (io::is_machine_fault(error.value())) throw MachineError("cannot make {}: {}", folder.string(), error.message());
  throw InputError("cannot make {}: {}; put the log where you can write", folder.string(), error.message());
}

/// Nothing if another process holds the lock, or has just removed the file.
std::optional<io::File> try_lock(const fs::path& path) {
  make_folder(path.parent_path());
  auto file = io::File::open_if_there(path, O_RDWR | O_CREAT);
  if (!file) return {};
  auto lock = whole_file();
  if (fcntl(file->descriptor(), F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES)) return {};
  if (!file->still_has_its_name()) return {};
  return file;
}

}  // namespace

WriterLock::WriterLock(const fs::path& file, double seconds) {
  Backoff backoff;
  for (const Stopwatch watch; !(file_ = try_lock(file)); backoff.sleep(kLongestPause)) {
    if (const auto signal = platform::stop_signal()) throw MachineError("stopped by {}", *signal);
    if (watch.seconds() > seconds) {
      throw InputError("another qrace is writing {}; stop it, choose another --log, or --wait for it",
                       file.parent_path().replace_extension().string());
    }
  }
}

WriterLock::~WriterLock() {
  const auto folder = file_->path().parent_path();
  std::error_code harmless;
  // Where there are no locks, whatever else is here may be a newer writer's.
  if (std::distance(fs::directory_iterator(folder, harmless), fs::directory_iterator()) > 1) return;
  fs::remove(file_->path(), harmless);
  file_.reset();  // NFS keeps a removed file in its folder while it is open.
  fs::remove(folder, harmless);
}

std::optional<bool> is_locked(const fs::path& file) {
  const auto opened = io::File::open_if_there(file, O_RDONLY);
  if (!opened) return false;
  auto lock = whole_file();
  if (fcntl(opened->descriptor(), F_OFD_GETLK, &lock) != 0) return {};
  return lock.l_type != F_UNLCK;
}

}  // namespace qrace
