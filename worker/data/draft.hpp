#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "common/protocol/inventory.hpp"

namespace qrace::data {

/// The text of a small study on `file`, whose inputs and target are guessed from the names and shapes of its items.
/// Throws an InputError that says why, if no study on that guess would run.
std::string draft_study(const std::filesystem::path& file, std::span<const protocol::Inventory::Item> items);

}  // namespace qrace::data
