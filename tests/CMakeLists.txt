find_package(GTest CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)
include(GoogleTest)

# One test program a layer.
foreach(layer common scheduler worker)
  qrace_sources(sources ${layer})
  if(sources)
    add_executable(${layer}_tests ${sources})
    qrace_unity_build(${layer}_tests)
    target_link_libraries(${layer}_tests PRIVATE qrace_${layer} GTest::gmock_main)
    target_compile_definitions(${layer}_tests PRIVATE QRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    # Test bodies gain nothing from optimisation, and compile in half the time without.
    target_compile_options(${layer}_tests PRIVATE -O0)
    gtest_discover_tests(${layer}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 120)
  endif()
endforeach()

# One program a file: probes that the Python tests drive, and benchmarks.
qrace_sources(tools tools)
qrace_sources(benchmarks bench)
foreach(source IN LISTS tools benchmarks)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE qrace_scheduler qrace_worker benchmark::benchmark)
  add_dependencies(${name} qrace_mpi)
endforeach()

add_library(faulty_disk MODULE faults/faulty_disk.cpp)
target_link_libraries(faulty_disk PRIVATE qrace_options ${CMAKE_DL_LIBS})

# A stand-in for NVIDIA's driver, which runs kernels in an emulator.
find_package(Boost CONFIG REQUIRED COMPONENTS context)
add_library(fake_gpu SHARED cuda/driver.cpp cuda/emulator.cpp)
set_target_properties(fake_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/fake_gpu)
target_link_libraries(fake_gpu PRIVATE qrace_options Boost::context fmt::fmt ${CMAKE_DL_LIBS})
target_compile_definitions(fake_gpu PRIVATE QRACE_COMPILER="${CMAKE_CXX_COMPILER}" QRACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The sanitizers cannot follow fibers.
target_compile_options(fake_gpu PRIVATE -fno-sanitize=all)
