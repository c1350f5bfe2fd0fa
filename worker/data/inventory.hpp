#pragma once

#include <filesystem>

#include "common/inventory.hpp"

namespace qrace {

/// Lists any HDF5 file, and drafts a study for it. Throws InputError if the file cannot be opened.
Inventory take_inventory(const std::filesystem::path& file);

}  // namespace qrace
