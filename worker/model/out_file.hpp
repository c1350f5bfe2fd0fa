#pragma once

#include <filesystem>

#include <string>
#include <string_view>

// Files that users name with --out.
namespace qrace {

/// The `format` attribute of one of our HDF5 files. It is empty for any other HDF5 file, and for a damaged one.
std::string format_of(const std::filesystem::path& file);

/// Throws an InputError unless `file` can be written and would replace nothing but an earlier file of that `format`,
/// so a slip of the hand costs no log, study or data. Without a format, it may replace any file that is not HDF5.
void check_out_file(const std::filesystem::path& file, std::string_view format);

}  // namespace qrace
