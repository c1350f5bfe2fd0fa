#include "common/io/hdf5.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "common/base/error.hpp"
#include "common/io/file.hpp"

namespace qrace::io {
namespace {

// HDF5 1.10 opens the targets of links and the sources of virtual datasets with locks whatever the access list says,
// and reads a source that it cannot lock as zeros. Only this variable stops that.
const std::optional<std::string> kUsersLocking = [] {
  const char* value = std::getenv(kLockingVariable);
  auto before = value ? std::optional<std::string>(value) : std::nullopt;
  setenv(kLockingVariable, "FALSE", 1);
  return before;
}();

}  // namespace

const std::optional<std::string>& users_file_locking() { return kUsersLocking; }

H5::FileAccPropList unlocked_access() {
  H5::Exception::dontPrint();
  H5::FileAccPropList access;
  H5Pset_file_locking(access.getId(), false, true);
  return access;
}

H5::H5File open_hdf5(const std::filesystem::path& file) {
  if (!std::ifstream(file)) {
    if (is_machine_fault(errno)) throw MachineError("cannot open {}: {}", file.string(), std::strerror(errno));
    throw InputError("{}: {}; check the path", file.string(), std::strerror(errno));
  }
  const auto access = unlocked_access();
  try {
    return {file.string(), H5F_ACC_RDONLY, H5::FileCreatPropList::DEFAULT, access};
  } catch (const H5::Exception&) {
    if (H5Fis_hdf5(file.c_str()) <= 0) {
      throw InputError("{}: not an HDF5 file; for data in npz, ROOT or pandas files, see `qrace convert --help`",
                       file.string());
    }
    throw InputError("{}: this HDF5 file is truncated, damaged or still being written; copy it again", file.string());
  }
}

}  // namespace qrace::io
