qrace_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/common/mpi/")
add_library(qrace_common STATIC ${sources})
qrace_unity_build(qrace_common)
target_link_libraries(
  qrace_common
  PUBLIC qrace_options Boost::headers fmt::fmt HDF5::HDF5 nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})

string(REGEX MATCH "^[^,\n]*" mpi "${MPI_CXX_LIBRARY_VERSION_STRING}")
set(libraries "${mpi}, LibTorch ${TORCH_VERSION}, HDF5 ${HDF5_VERSION}, Highway ${hwy_VERSION}, Boost ${Boost_VERSION}")
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS
                                                   "QRACE_VERSION=\"${PROJECT_VERSION}\";QRACE_LIBRARIES=\"${libraries}\"")

qrace_sources(sources mpi)
add_library(qrace_mpi MODULE ${sources})
qrace_unity_build(qrace_mpi)
target_link_libraries(qrace_mpi PRIVATE qrace_common MPI::MPI_CXX)
