#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/study/candidate.hpp"

namespace qrace::study {

/// Whatever in the candidates' commands and parameters could be the path of a file, relative to the study's folder or
/// absolute: each word, each part of an option or of a shell script, and the source of `python -m`'s module. Sorted.
std::vector<std::string> named_files(std::span<const Candidate> candidates);

}  // namespace qrace::study
