#pragma once

#include <string>

namespace qrace {

/// "qrace 0.1.0 (Open MPI v5.0.11, HDF5 2.2.0, …)", with the libraries as they are loaded.
std::string version_text();

}  // namespace qrace
