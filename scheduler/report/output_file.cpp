#include "scheduler/report/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "common/error.hpp"
#include "common/hdf5.hpp"

namespace qrace {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferSize = 1 << 20;

bool is_hdf5(const fs::path& file) {
  H5::Exception::dontPrint();
  return H5Fis_hdf5(file.c_str()) > 0;
}

fs::path draft_of(const fs::path& file) { return fmt::format("{}.{}.draft", file.string(), getpid()); }

}  // namespace

void check_output(const fs::path& file, std::string_view option, const fs::path& study) {
  const auto refuse = [&](std::string_view reason) {
    throw InputError("--{} would write \"{}\", {}; choose another name", option, file.string(), reason);
  };
  if (!file.has_filename() || fs::is_directory(file)) refuse("which is a folder");
  if (fs::is_other(file)) return;
  const auto folder = fs::weakly_canonical(fs::absolute(file)).parent_path();
  if (folder.extension() == ".journal") refuse("in the journal of a race");
  if (!fs::is_directory(folder)) refuse("in a folder that does not exist");
  if (!fs::exists(file)) return;
  std::error_code study_is_gone;
  if (file.extension() == ".toml" || fs::equivalent(file, study, study_is_gone)) refuse("which is a study");
  if (is_hdf5(file)) refuse("which is an HDF5 file, such as a log or data");
}

OutputFile::OutputFile(const fs::path& file)
    : target_(fs::is_other(file) ? fs::path() : fs::weakly_canonical(fs::absolute(file))),
      file_(target_.empty() ? file : draft_of(target_), O_WRONLY | O_CREAT | O_TRUNC) {}

OutputFile::~OutputFile() {
  if (!target_.empty()) unlink(file_.path().c_str());
}

void OutputFile::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() < kBufferSize) return;
  file_.write(buffer_);
  buffer_.clear();
}

void OutputFile::commit() {
  file_.write(std::exchange(buffer_, {}));
  if (target_.empty()) return;
  file_.sync();
  replace_file(file_.path(), target_);
  target_.clear();
}

void write_whole(const fs::path& file, std::string_view text) {
  OutputFile output(file);
  output.write(text);
  output.commit();
}

}  // namespace qrace
