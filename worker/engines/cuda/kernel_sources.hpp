#pragma once

#include <span>

namespace qrace::cuda {

struct SourceFile {
  const char* name;  ///< As it is included.
  const char* text;
};

/// All that a kernel includes. The build copies the files into the program.
std::span<const SourceFile> kernel_sources();

}  // namespace qrace::cuda
