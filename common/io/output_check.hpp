#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace qrace::io {

/// How an earlier output is known.
struct OutputKind {
  std::string_view name;       ///< For an HDF5 file, its `format` attribute, which alone tells it.
  std::string_view extension;  ///< Of a text file; empty for HDF5, or if only its opening tells it.
  std::string_view opening;    ///< How a file of any name begins; empty if that varies.
};

/// The `format` attribute of one of our HDF5 files. It is empty for any other file, and for a damaged one.
std::string format_of(const std::filesystem::path& file);

/// Throws an InputError, which names `option`, unless `file` can be written and would replace nothing but an empty file
/// or one of its own kind. A slip of the hand thus costs no log, study, script or data.
void check_output(const std::filesystem::path& file, std::string_view option, const OutputKind& kind);

}  // namespace qrace::io
