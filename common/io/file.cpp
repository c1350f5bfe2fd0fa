#include "common/io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "common/base/error.hpp"

namespace qrace::io {
namespace {

int open_descriptor(const std::filesystem::path& path, int flags) {
  return static_cast<int>(TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, 0666)));
}

}  // namespace

File::File(std::filesystem::path path, int flags) : path_(std::move(path)), descriptor_(open_descriptor(path_, flags)) {
  if (!descriptor_) fail("open");
}

std::optional<File> File::open_if_there(const std::filesystem::path& path, int flags) {
  File file(-1, path);
  file.descriptor_ = Descriptor(open_descriptor(path, flags));
  if (file.descriptor_) return file;
  if (errno != ENOENT) file.fail("open");
  return {};
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = TEMP_FAILURE_RETRY(::write(descriptor(), bytes.data(), bytes.size()));
    if (written < 0) fail("write");
    bytes.remove_prefix(written);
  }
}

std::size_t File::read(std::uint64_t offset, char* bytes, std::size_t size) const {
  std::size_t done = 0;
  while (done < size) {
    const auto count = TEMP_FAILURE_RETRY(pread(descriptor(), bytes + done, size - done, offset + done));
    if (count == 0) break;
    if (count < 0) fail("read");
    done += count;
  }
  return done;
}

void File::sync() {
  if (TEMP_FAILURE_RETRY(fdatasync(descriptor())) != 0) fail("write");
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) fail("read");
  return status.st_size;
}

bool File::still_has_its_name() const {
  struct stat opened{};
  struct stat named{};
  if (fstat(descriptor(), &opened) == 0 && stat(path_.c_str(), &named) == 0) return opened.st_ino == named.st_ino;
  // Over NFS, a file that another host removed is stale.
  if (errno != ENOENT && errno != ESTALE) fail("find");
  return false;
}

void File::fail(std::string_view action) const {
  throw MachineError("cannot {} {}: {}", action, path_.string(), std::strerror(errno));
}

std::optional<std::string> read_text(const std::filesystem::path& file, std::size_t most, std::string_view cure) {
  std::ifstream stream(file, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (stream.read(buffer.data(), buffer.size()) || stream.gcount() > 0) {
    text.append(buffer.data(), stream.gcount());
    if (text.starts_with("\x89HDF")) return {};
    if (text.size() > most) throw InputError("{}: {}", file.string(), cure);
  }
  if (!stream.eof()) throw InputError("{}: {}; check the path", file.string(), std::strerror(errno));
  return text;
}

bool is_machine_fault(int error) {
  constexpr std::array kFaults{EAGAIN, EDQUOT, EIO, EMFILE, ENFILE, ENOMEM, ENOSPC, ESTALE, ETXTBSY};
  return std::ranges::find(kFaults, error) != kFaults.end();
}

void sync_directory(const std::filesystem::path& directory) {
  // Several network file systems refuse this, and have committed the name already.
  fsync(File(directory.empty() ? "." : directory, O_RDONLY | O_DIRECTORY).descriptor());
}

}  // namespace qrace::io
