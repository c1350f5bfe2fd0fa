#pragma once

#include <string>

namespace qrace {

/// "qrace 0.1.0 (Open MPI v5.0.11, HDF5 2.2.0, …)": the libraries that it was built with.
std::string version_text();

}  // namespace qrace
