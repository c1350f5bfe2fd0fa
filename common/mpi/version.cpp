#include "common/version.hpp"

#include <H5public.h>
#include <fmt/format.h>
#include <mpi.h>

#include <array>
#include <boost/version.hpp>

namespace qrace {

std::string version_text() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);  // One of the few calls allowed before MPI_Init.
  const std::string_view mpi = text.data();
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  H5get_libversion(&major, &minor, &release);
  return fmt::format("qrace {} ({}, HDF5 {}.{}.{}, Boost {}.{})", QRACE_VERSION,
                     mpi.substr(0, mpi.find_first_of(",\n")), major, minor, release, BOOST_VERSION / 100000,
                     BOOST_VERSION / 100 % 1000);
}

}  // namespace qrace
