#pragma once

#include <string>
#include <vector>

#include "common/io/hdf5_archive.hpp"

// HDF5 renews its own checksums when a tool edits a file. A seal is a checksum that stays, and so shows the edit.
namespace qrace::io {

/// Adds the group /seals, with the `path` and `checksum` of each dataset and attribute that the root's groups have.
void write_seals(const H5::Group& root);

/// The paths whose values are not those that were sealed. Throws Error if /seals cannot be read.
std::vector<std::string> broken_seals(const H5::Group& root);

}  // namespace qrace::io
