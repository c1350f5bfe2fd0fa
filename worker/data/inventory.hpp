#pragma once

#include <filesystem>

#include "common/protocol/inventory.hpp"

namespace qrace::data {

/// Lists any HDF5 file, and drafts a study for it. Throws InputError if the file cannot be opened.
protocol::Inventory take_inventory(const std::filesystem::path& file);

}  // namespace qrace::data
