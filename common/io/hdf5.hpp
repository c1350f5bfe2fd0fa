#pragma once

#include <H5Cpp.h>

#include <filesystem>
#include <string>

namespace qrace::io {

/// Access without file locking, which fails on Lustre, DVS and NFS even for reading. Also stops HDF5 from printing
/// its error stack on this thread.
H5::FileAccPropList unlocked_access();

/// Opens a file to read. Throws an InputError that says whether it is missing, not HDF5, or damaged.
H5::H5File open_hdf5(const std::filesystem::path& file);

}  // namespace qrace::io
