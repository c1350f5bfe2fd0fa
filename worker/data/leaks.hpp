#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "worker/data/survey.hpp"

// The ways in which a model could know the answers that it is tested on. `data` needs no split.
namespace qrace::data {

/// For each event, the first with the same inputs and targets: itself, unless it is a repeat. Events that are alike by
/// chance are no repeats: those whose inputs are all 0, and those that are common and made of values that others have.
std::vector<std::uint32_t> find_originals(const Dataset& data);

/// Throws InputError if an event of `test_path` repeats one of `path`.
void check_test_files(const Survey& survey, std::span<const std::uint32_t> originals);

/// Throws InputError if an input equals a target in every event.
void check_targets_hidden(const Survey& survey, const DataSpec& spec, const Dataset& data);

}  // namespace qrace::data
