#include "common/base/version.hpp"

#include <fmt/format.h>

namespace qrace {

std::string version_text() { return fmt::format("qrace {} ({})", QRACE_VERSION, QRACE_LIBRARIES); }

}  // namespace qrace
