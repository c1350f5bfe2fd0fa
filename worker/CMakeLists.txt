qrace_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/worker/torch/")
add_library(qrace_worker STATIC ${sources})
target_link_libraries(qrace_worker PUBLIC qrace_common PRIVATE hwy::hwy ${CMAKE_DL_LIBS})
set_source_files_properties(network/backend.cpp PROPERTIES COMPILE_DEFINITIONS
                            "QRACE_TORCH_HAS_CUDA=0;QRACE_TORCH_MODULE=\"libqrace_torch.so\"")
