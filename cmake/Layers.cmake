add_library(qrace_options INTERFACE)
target_include_directories(qrace_options INTERFACE ${PROJECT_SOURCE_DIR})
# Without contraction the compiler fuses no multiply-add on its own, so results do not depend on how it optimises.
target_compile_options(qrace_options INTERFACE -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                                               -ffp-contract=off)

# GCC 12 sees overlapping copies and overflows inside std::string and std::vector where there are none.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(qrace_options INTERFACE -Wno-restrict -Wno-array-bounds -Wno-stringop-overflow)
endif()

# Sets VARIABLE to every source file at or below FOLDER, so a new file needs no line here. A unity build compiles each
# folder as one file.
function(qrace_sources variable folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  list(TRANSFORM sources REPLACE "/\\./" "/")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH parent)
    cmake_path(GET parent FILENAME group)
    # Highway compiles such a file once for each instruction set, by including it again.
    file(STRINGS ${source} included_again REGEX "^#define HWY_TARGET_INCLUDE")
    if(NOT included_again)
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
    endif()
  endforeach()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Compiles TARGET a folder at a time. Most of a file's time goes to templates that its neighbours use too.
function(qrace_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${QRACE_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
endfunction()

add_custom_target(check_layers COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_LIST_DIR}/CheckLayers.cmake
                  COMMENT "Checking the layers")
