#pragma once

#include <filesystem>
#include <string_view>

#include "worker/families/family.hpp"

namespace qrace::families {

/// Throws an InputError if there is none of that name.
const Family& find_family(std::string_view name);

/// The DataReader of studies: it surveys the data, and hands each candidate to its family.
study::CandidateReader candidate_reader(Settings* data, const std::filesystem::path& directory);

}  // namespace qrace::families
