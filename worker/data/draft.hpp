#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "common/protocol/inventory.hpp"

namespace qrace::data {

/// The text of a small study on `paths`, whose inputs and target are guessed from the names and shapes of the items of
/// `file`, their first. Where no name tells the target, it lists the choices. Throws an InputError that says why, if no
/// study on that guess would make sense.
std::string draft_study(std::span<const std::string> paths, const std::filesystem::path& file,
                        std::span<const protocol::Inventory::Item> items);

}  // namespace qrace::data
