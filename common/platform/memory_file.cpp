#include "common/platform/memory_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <utility>

#include "common/base/error.hpp"

namespace qrace::platform {
namespace {

constexpr int kSeals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK;

/// How the other workers find a file, and know that it is the one.
struct Address {
  pid_t process = 0;
  int descriptor = 0;
  dev_t device = 0;
  ino_t inode = 0;
};

void check(bool succeeded) {
  if (!succeeded) throw MachineError("cannot keep a file in memory: {}", std::strerror(errno));
}

io::Descriptor create() {
  io::Descriptor descriptor(memfd_create("qrace", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  check(static_cast<bool>(descriptor));
  return descriptor;
}

std::string path_of(pid_t process, int descriptor) { return fmt::format("/proc/{}/fd/{}", process, descriptor); }

}  // namespace

MemoryFile::MemoryFile() : MemoryFile(create()) {}

// Opened anew, so that its lock is this process's alone.
MemoryFile::MemoryFile(io::Descriptor descriptor)
    : descriptor_(std::move(descriptor)), file_(path_of(getpid(), descriptor_.number()), O_RDWR | O_APPEND) {}

MemoryFile MemoryFile::for_node(NodeMemory& memory) {
  MemoryFile own;
  struct stat status{};
  const auto shared = memory.share(sizeof(Address), [&](std::span<std::byte> block) {
    check(fstat(own.descriptor_.number(), &status) == 0);
    const Address offer{getpid(), own.descriptor_.number(), status.st_dev, status.st_ino};
    std::memcpy(block.data(), &offer, sizeof offer);
  });
  Address first;
  std::memcpy(&first, shared.data(), sizeof first);
  if (first.process == getpid()) return own;
  const auto path = path_of(first.process, first.descriptor);
  if (stat(path.c_str(), &status) != 0 || status.st_dev != first.device || status.st_ino != first.inode) return own;
  io::Descriptor theirs(open(path.c_str(), O_RDWR | O_CLOEXEC));
  return theirs ? MemoryFile(std::move(theirs)) : std::move(own);
}

void MemoryFile::clear() { check(ftruncate(file_.descriptor(), 0) == 0); }

void MemoryFile::fill_once(const std::function<void(io::File&)>& fill) {
  check(flock(file_.descriptor(), LOCK_EX) == 0);
  const auto unlock = [](io::File* locked) { flock(locked->descriptor(), LOCK_UN); };
  const std::unique_ptr<io::File, decltype(unlock)> lock(&file_, unlock);
  if ((fcntl(file_.descriptor(), F_GET_SEALS) & kSeals) == kSeals) return;
  clear();  // A worker may have died halfway.
  fill(file_);
  check(fcntl(file_.descriptor(), F_ADD_SEALS, kSeals) == 0);
}

}  // namespace qrace::platform
