#pragma once

#include <span>

#include "worker/data/roles.hpp"

namespace qrace::data {

/// Throws an InputError if the rows of `set` are hits and not events, or if its widest item is a padded list of points.
/// `all` are the items of the file.
void reject_points(const H5::H5File& file, const EventItems& set, std::span<const Item> all);

}  // namespace qrace::data
