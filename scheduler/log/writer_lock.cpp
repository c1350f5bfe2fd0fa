#include "scheduler/log/writer_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string>
#include <utility>

#include "common/base/clock.hpp"
#include "common/base/error.hpp"
#include "common/platform/signals.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;

constexpr double kLongestPause = 0.2;
constexpr Seconds kHeartbeat{1};
/// For a glance, which must allow for clocks that differ between hosts.
constexpr Seconds kLongestQuiet{120};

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

std::string first_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

/// A host that has restarted is another: its old locks may still be on the server.
std::string this_host() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {}", system.nodename, first_line("/proc/sys/kernel/random/boot_id"));
}

/// When any file in the folder last changed, in seconds since 1970 by the file system's clock.
double last_change(const fs::path& folder) {
  double latest = 0;
  std::error_code gone;
  for (const auto& item : fs::directory_iterator(folder, gone)) {
    // NFS answers from its cache unless the file is opened.
    const io::Descriptor file(open(item.path().c_str(), O_RDONLY | O_CLOEXEC));
    struct stat facts{};
    if (!file || fstat(file.number(), &facts) != 0) continue;
    latest =
        std::max(latest, static_cast<double>(facts.st_mtim.tv_sec) + 1e-9 * static_cast<double>(facts.st_mtim.tv_nsec));
  }
  return latest;
}

io::File acquire(const fs::path& path, double seconds, double silence) {
  const auto folder = path.parent_path();
  const auto log = path.parent_path().replace_extension().string();
  const auto host = this_host();
  AwakeClock clock;
  Backoff backoff;
  std::optional<double> changed;
  double heard_at = 0;
  bool is_alive = false;
  bool announced = false;
  for (;; backoff.sleep(kLongestPause)) {
    if (auto file = try_lock(path)) return std::move(*file);
    if (const auto signal = platform::stop_signal()) throw MachineError("stopped by {}", *signal);
    const double now = clock.now();
    const double change = last_change(folder);
    if (std::exchange(changed, change).value_or(change) != change || first_line(path) == host) {
      is_alive = true;
      heard_at = now;
    }
    if (now - heard_at > silence) {
      fmt::print(stderr, "qrace: the last writer of {} is gone, so this one takes over\n", log);
      if (unlink(path.c_str()) != 0 && errno != ENOENT) throw MachineError("cannot remove {}", path.string());
      is_alive = false;
      heard_at = now;
    } else if (is_alive && now >= seconds) {
      throw InputError("another qrace is writing {}; stop it, choose another --log, or --wait for it", log);
    } else if (now - heard_at > 3 * kHeartbeat.count() && !std::exchange(announced, true)) {
      fmt::print(stderr, "qrace: another host has locked {} and is silent; waiting up to {} s for it\n", log, silence);
    }
  }
}

}  // namespace

WriterLock::WriterLock(const fs::path& file, double seconds, double silence) : file_(acquire(file, seconds, silence)) {
  file_->write(this_host() + '\n');
  heartbeat_ = std::async(std::launch::async, [descriptor = file_->descriptor(), released = released_.get_future()] {
    do {
      futimens(descriptor, nullptr);
    } while (released.wait_for(kHeartbeat) != std::future_status::ready);
  });
}

WriterLock::~WriterLock() {
  released_.set_value();
  heartbeat_.wait();
  const auto folder = file_->path().parent_path();
  std::error_code harmless;
  // Whatever else is here may be a newer writer's.
  if (std::distance(fs::directory_iterator(folder, harmless), fs::directory_iterator()) > 1) return;
  if (!file_->still_has_its_name()) return;
  fs::remove(file_->path(), harmless);
  file_.reset();  // NFS keeps a removed file in its folder while it is open.
  fs::remove(folder, harmless);
}

bool has_live_owner(const fs::path& file) {
  const auto opened = io::File::open_if_there(file, O_RDONLY);
  if (!opened) return false;
  if (auto lock = whole_file(); fcntl(opened->descriptor(), F_OFD_GETLK, &lock) == 0) {
    if (lock.l_type == F_UNLCK) return false;
    if (first_line(file) == this_host()) return true;
  }
  const Seconds now = std::chrono::system_clock::now().time_since_epoch();
  return now - Seconds(last_change(file.parent_path())) < kLongestQuiet;
}

}  // namespace qrace
