#include "worker/model/out_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "common/hdf5_archive.hpp"

namespace qrace {

std::string format_of(const std::filesystem::path& file) {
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

void check_out_file(const std::filesystem::path& file, std::string_view format) {
  std::error_code ignored;
  const bool is_there = exists(file, ignored);
  if (!file.has_filename() || (is_there && !is_regular_file(file))) {
    throw InputError("--out is \"{}\"; it must name a file", file.string());
  }
  const auto folder = file.has_parent_path() ? file.parent_path() : ".";
  if (access((folder / ".").c_str(), W_OK) != 0) {
    throw InputError("cannot write in {}: {}; choose another --out", folder.string(), std::strerror(errno));
  }
  if (!is_there || is_empty(file)) return;
  H5::Exception::dontPrint();
  if (format.empty() ? H5Fis_hdf5(file.c_str()) == 0 : format_of(file) == format) return;
  throw InputError("{} exists and holds no {}, so it is left as it is; choose another --out, or remove it first",
                   file.string(), format.empty() ? "table" : format);
}

}  // namespace qrace
