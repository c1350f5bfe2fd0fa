#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace qrace::cuda {

/// The machine code that `compile` makes of `recipe`, which is all that it depends on. It is kept in $QRACE_CACHE, or
/// else in the user's cache folder, which any number of processes may share. A damaged file is made again, and a folder
/// that cannot be written only costs time.
std::string cached_kernel(std::string_view recipe, const std::function<std::string()>& compile);

}  // namespace qrace::cuda
