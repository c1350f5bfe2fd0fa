add_library(qrace_options INTERFACE)
target_include_directories(qrace_options INTERFACE ${PROJECT_SOURCE_DIR})
# Without contraction the compiler fuses no multiply-add on its own, so results do not depend on how it optimises.
target_compile_options(qrace_options INTERFACE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                               -ffp-contract=off)

# GCC 12 sees overlapping copies and overflows inside std::string and std::vector where there are none.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(qrace_options INTERFACE -Wno-restrict -Wno-array-bounds -Wno-stringop-overflow)
endif()

# Sets VARIABLE to every source file at or below FOLDER, so a new file needs no line here.
function(qrace_sources variable folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  list(TRANSFORM sources REPLACE "/\\./" "/")
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

add_custom_target(check_layers COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_LIST_DIR}/CheckLayers.cmake
                  COMMENT "Checking the layers")
