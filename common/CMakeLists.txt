qrace_sources(sources .)
add_library(qrace_common STATIC ${sources})
target_link_libraries(
  qrace_common
  PUBLIC qrace_options Boost::headers fmt::fmt HDF5::HDF5 nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE MPI::MPI_CXX tomlplusplus::tomlplusplus)
target_compile_definitions(qrace_common PRIVATE QRACE_VERSION="${PROJECT_VERSION}")
