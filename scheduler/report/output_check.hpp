#pragma once

#include <filesystem>

#include <string_view>

namespace qrace {

/// Throws InputError if writing `file` would destroy what a race is made of: a log or other HDF5 file, a journal, or a
/// study. `option` names the culprit in the message.
void check_output(const std::filesystem::path& file, std::string_view option, const std::filesystem::path& study);

}  // namespace qrace
