cmake_minimum_required(VERSION 3.25)
project(apply LANGUAGES CXX)

find_package(onnxruntime CONFIG REQUIRED)
# Some packages keep the headers in a folder of their own.
find_path(SESSION_HEADERS onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
add_executable(apply apply.cpp)
target_include_directories(apply SYSTEM PRIVATE ${SESSION_HEADERS})
target_link_libraries(apply PRIVATE onnxruntime::onnxruntime)
