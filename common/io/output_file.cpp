#include "common/io/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "common/base/error.hpp"

namespace qrace::io {
namespace {

namespace fs = std::filesystem;

/// Each piece is put on disk before the next, since on ext4 one large flush would hold up the journal's.
constexpr std::size_t kFlushBytes = 1 << 23;

fs::path draft_of(const fs::path& file, const fs::path& draft) {
  return draft.empty() ? fs::path(fmt::format("{}.{}.draft", file.string(), getpid())) : draft;
}

}  // namespace

OutputFile::OutputFile(const fs::path& file, const fs::path& draft)
    : target_(fs::is_other(file) ? fs::path() : fs::weakly_canonical(fs::absolute(file))),
      file_(target_.empty() ? file : draft_of(target_, draft), O_WRONLY | O_CREAT | O_TRUNC) {}

OutputFile::~OutputFile() {
  if (!target_.empty()) unlink(file_.path().c_str());
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto piece = bytes.substr(0, kFlushBytes - buffer_.size());
    buffer_ += piece;
    bytes.remove_prefix(piece.size());
    if (buffer_.size() == kFlushBytes) flush();
  }
}

void OutputFile::flush() {
  file_.write(buffer_);
  buffer_.clear();
  if (!target_.empty()) file_.sync();
}

void OutputFile::commit() {
  flush();
  if (target_.empty()) return;
  if (rename(file_.path().c_str(), target_.c_str()) != 0) {
    throw MachineError("cannot write {}: {}", target_.string(), std::strerror(errno));
  }
  sync_directory(target_.parent_path());
  target_.clear();
}

void write_whole(const fs::path& file, std::string_view bytes) {
  OutputFile output(file);
  output.write(bytes);
  output.commit();
}

}  // namespace qrace::io
