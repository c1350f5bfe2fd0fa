#pragma once

#include <string>
#include <vector>

#include "common/protocol/inventory.hpp"

namespace qrace::data {

/// Lists the first of the HDF5 files that paths and globs name, and drafts a study on all of them. Throws InputError if
/// that file cannot be opened.
protocol::Inventory take_inventory(const std::vector<std::string>& paths);

}  // namespace qrace::data
