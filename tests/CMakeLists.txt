find_package(GTest CONFIG REQUIRED)
find_package(benchmark CONFIG REQUIRED)
include(GoogleTest)

# One test program a layer.
foreach(layer common scheduler worker)
  qrace_sources(sources ${layer})
  if(sources)
    add_executable(${layer}_tests ${sources})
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
