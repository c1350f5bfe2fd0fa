#pragma once

#include <filesystem>
#include <string_view>

#include "worker/family.hpp"

namespace qrace {

/// Throws an InputError if there is none of that name.
const Family& find_family(std::string_view name);

/// The DataReader of studies: it surveys the data, and hands each candidate to its family.
CandidateReader candidate_reader(Settings* data, const std::filesystem::path& directory);

}  // namespace qrace
