cmake_minimum_required(VERSION 3.25)
project(qrace VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/qrace)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(QRACE_UNITY_BUILD "Compile each folder as one file, which makes a whole build much faster" ON)

include(CTest)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(common)
add_subdirectory(scheduler)
add_subdirectory(worker)

add_executable(qrace main.cpp)
target_link_libraries(qrace PRIVATE qrace_scheduler qrace_worker)
add_dependencies(qrace check_layers qrace_mpi)
configure_file(slurm/qrace-job bin/qrace-job COPYONLY)

include(cmake/Install.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
