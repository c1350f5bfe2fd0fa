#pragma once

#include <span>
#include <vector>

#include "worker/data/read.hpp"

// HDF5 reads what was never written as the fill value, in every storage form and with no error. These tell it from
// events that are truly empty, and throw an InputError. A spec's `max_empty_events` replaces their limits.
namespace qrace::data {

/// Refuses events that hold a fill value other than 0, and a stretch of zeros that is too long to be chance.
void check_written(const Column& column, std::span<const Content> contents, const Selection& selection);

/// Refuses a file in which more than a few events are `empty` in all of their inputs.
void check_few_empty(std::span<const Column> inputs, const std::vector<bool>& empty, const Selection& selection);

}  // namespace qrace::data
