# Optional: the module that writes ONNX. ONNX's package file would stop the build where it cannot find Protobuf's.
find_package(Protobuf CONFIG QUIET)
if(Protobuf_FOUND)
  find_package(ONNX 1.14 CONFIG QUIET)
endif()

set(module "")
if(ONNX_FOUND)
  qrace_sources(sources models/onnx)
  add_library(qrace_onnx MODULE ${sources})
  target_link_libraries(qrace_onnx PRIVATE qrace_options fmt::fmt HDF5::HDF5 nlohmann_json::nlohmann_json ONNX::onnx
                                           ONNX::onnx_proto protobuf::libprotobuf)
  add_dependencies(qrace_worker qrace_onnx)
  install(TARGETS qrace_onnx LIBRARY DESTINATION lib/qrace)
  set(module $<TARGET_FILE_NAME:qrace_onnx>)
else()
  message(NOTICE "Leaving out the export to ONNX, which needs ONNX 1.14 or later and Protobuf, with their CMake files.")
endif()
set_property(SOURCE models/onnx_file.cpp PROPERTY COMPILE_DEFINITIONS QRACE_ONNX_MODULE="${module}")
