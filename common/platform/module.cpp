#include "common/platform/module.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "common/base/error.hpp"

namespace qrace::platform {

void* load_module(std::string_view file, const char* symbol) {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/qrace" / file;
  // Global, because Open MPI's own plug-ins look for its symbols there.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* found = library ? dlsym(library, symbol) : nullptr;
  if (!found) throw InputError("cannot load a part of qrace: {}; keep lib/qrace beside qrace's bin", dlerror());
  return found;
}

}  // namespace qrace::platform
