#include "common/io/output_check.hpp"

#include <unistd.h>

#include <boost/algorithm/string/predicate.hpp>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "common/io/hdf5_archive.hpp"

namespace qrace::io {
namespace {

namespace fs = std::filesystem;

bool is_of_kind(const fs::path& file, const OutputKind& kind) {
  if (kind.extension.empty() && kind.opening.empty()) return format_of(file) == kind.name;
  H5::Exception::dontPrint();
  if (H5Fis_hdf5(file.c_str()) != 0) return false;
  if (!kind.extension.empty() && boost::iequals(file.extension().string(), kind.extension)) return true;
  std::string opening(kind.opening.size(), '\0');
  std::ifstream(file).read(opening.data(), std::ssize(opening));
  return !opening.empty() && opening == kind.opening;
}

}  // namespace

std::string format_of(const fs::path& file) {
  try {
    std::string format;
    ArchiveReader(open_hdf5(file).openGroup("/")).attribute("format", format);
    return format;
  } catch (const Error&) {
    return {};
  } catch (const H5::Exception&) {
    return {};
  }
}

void check_output(const fs::path& file, std::string_view option, const OutputKind& kind) {
  const auto refuse = [&](std::string_view reason) {
    throw InputError("--{} would write \"{}\", {}; choose another name", option, file.string(), reason);
  };
  std::error_code error;
  const auto status = fs::status(file, error);
  if (!file.has_filename() || is_directory(status)) refuse("which is a folder");
  if (is_other(status)) return;
  // It is the end of a link that would be replaced.
  const auto target = fs::weakly_canonical(fs::absolute(file), error);
  if (error) refuse("which cannot be reached: " + error.message());
  const auto folder = target.parent_path();
  if (folder.extension() == ".journal") refuse("in the journal of a race");
  if (access((folder / ".").c_str(), W_OK) != 0) {
    refuse(fmt::format("in a folder that cannot be written to: {}", std::strerror(errno)));
  }
  if (exists(status) && !is_empty(target) && !is_of_kind(target, kind)) {
    refuse(fmt::format("which exists and holds no {}, so it is left as it is", kind.name));
  }
}

}  // namespace qrace::io
