#pragma once

#include <H5Cpp.h>

#include <filesystem>
#include <optional>
#include <string>

namespace qrace::io {

inline constexpr const char* kLockingVariable = "HDF5_USE_FILE_LOCKING";

/// What that variable was when the program began. We then set it, for our own use.
const std::optional<std::string>& users_file_locking();

/// Access without file locking, which fails on Lustre, DVS and NFS even for reading. Also stops HDF5 from printing
/// its error stack on this thread.
H5::FileAccPropList unlocked_access();

/// Opens a file to read. Throws an InputError that says whether it is missing, not HDF5, or damaged.
H5::H5File open_hdf5(const std::filesystem::path& file);

}  // namespace qrace::io
