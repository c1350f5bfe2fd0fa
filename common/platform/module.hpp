#pragma once

#include <string_view>

namespace qrace::platform {

/// Loads a shared library from lib/qrace, beside the program's own folder, for good, and returns one of its symbols.
/// MPI and LibTorch are behind such modules, since each takes longer to load than most commands take to run.
/// Throws InputError.
void* load_module(std::string_view file, const char* symbol);

}  // namespace qrace::platform
