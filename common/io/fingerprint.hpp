#pragma once

#include <filesystem>
#include <string>

namespace qrace::io {

/// A hash of a regular file's contents, in 16 hex digits; empty if there is no such file, or it cannot be read.
/// Every worker reads it at each start, so of a file above 16 MiB only the size and 256 evenly spread pieces count.
/// Logs store these, so they must never change.
std::string fingerprint(const std::filesystem::path& file);

}  // namespace qrace::io
