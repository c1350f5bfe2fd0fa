# The part of qrace that trains on a CPU, for Arm, without MPI or LibTorch. run.sh builds it.
cmake_minimum_required(VERSION 3.25)
project(qrace_neon LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../)
set(libraries ${ARM_ROOT}/usr/lib/aarch64-linux-gnu)

set(patterns common/base/* common/io/* common/platform/module common/study/condition common/study/metric
    worker/data/* worker/nn/* worker/metrics/* worker/models/sum worker/families/sampling worker/families/network/*
    worker/families/vpboost/* worker/engines/cpu/* worker/engines/host_loop/*)
list(TRANSFORM patterns REPLACE "(.+)" "${root}\\1.cpp")
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "/version.cpp$")

add_library(engine STATIC ${sources} cpu_backend.cpp)
target_include_directories(engine PUBLIC ${root})
target_include_directories(engine SYSTEM PUBLIC ${ARM_ROOT}/usr/include/hdf5/serial)
target_compile_options(engine PUBLIC -idirafter ${ARM_ROOT}/usr/include -ffp-contract=off -Wno-psabi)
target_link_libraries(engine PUBLIC ${libraries}/libhdf5_serial_cpp.so ${libraries}/libhdf5_serial.so
                                    ${libraries}/libhwy.so ${libraries}/libfmt.so ${libraries}/liblzf.so
                                    -Wl,--allow-shlib-undefined)
# Only the engine is optimised as in a release, which keeps the build short.
set(kernels ${sources})
list(FILTER kernels INCLUDE REGEX "/engines/cpu/|/vpboost/algebra")
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-O3;-DNDEBUG")

add_executable(network_probe ${root}tests/tools/network_probe.cpp)
target_link_libraries(network_probe PRIVATE engine)

file(GLOB tests CONFIGURE_DEPENDS ${root}tests/worker/families/vpboost/*.cpp)
add_executable(kernel_tests ${tests})
target_link_libraries(kernel_tests PRIVATE engine ${libraries}/libgmock_main.a ${libraries}/libgmock.a
                                           ${libraries}/libgtest.a)
