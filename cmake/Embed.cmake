# Compiles the text of FILE into TARGET, as `extern const std::string_view qrace::NAME`.
function(qrace_embed target name file)
  file(READ ${file} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>
namespace qrace {
extern const std::string_view @name@ = R"embedded(@text@)embedded";
}
]])
  target_sources(${target} PRIVATE ${source})
endfunction()

# Compiles the given files, named from the project's root, into TARGET as `qrace::cuda::kernel_sources()`.
function(qrace_embed_kernel_sources target)
  set(entries "")
  foreach(name IN LISTS ARGN)
    file(READ ${PROJECT_SOURCE_DIR}/${name} text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${name})
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/kernel_sources.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "worker/engines/cuda/kernel_sources.hpp"
constexpr qrace::cuda::SourceFile kFiles[] = {@entries@};
std::span<const qrace::cuda::SourceFile> qrace::cuda::kernel_sources() { return kFiles; }
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
