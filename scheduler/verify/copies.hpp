#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/study/study.hpp"

// A log says some things twice. Each function returns a sentence for each way in which the two differ.
namespace qrace {

/// The seed, [guarantee] and [race] that the race used, against those in the study's text.
std::vector<std::string> compare_with_text(const study::Study& study);

/// What a log's file repeats for people, and qrace itself never reads: the guarantee, the winner's name, which
/// runs count, and the seal. The file must be one that read_log accepts.
std::vector<std::string> compare_copies(const std::filesystem::path& file);

}  // namespace qrace
