# The program opens this module only when it trains with LibTorch.
qrace_sources(sources torch)
add_library(qrace_torch MODULE ${sources} network/extras.cpp)
target_include_directories(qrace_torch SYSTEM PRIVATE ${TORCH_INCLUDE_DIR})
target_link_libraries(qrace_torch PRIVATE qrace_options fmt::fmt ${TORCH_CPU_LIBRARY} ${TORCH_C10_LIBRARY})
if(TORCH_CUDA_LIBRARY)
  # It registers its operators as it loads, and we name none of its symbols.
  target_link_libraries(qrace_torch PRIVATE -Wl,--push-state,--no-as-needed ${TORCH_CUDA_LIBRARY} -Wl,--pop-state)
endif()

qrace_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/worker/torch/")
add_library(qrace_worker STATIC ${sources})
target_link_libraries(qrace_worker PUBLIC qrace_common PRIVATE hwy::hwy)
add_dependencies(qrace_worker qrace_torch)
set_property(
  SOURCE network/backend.cpp
  PROPERTY COMPILE_DEFINITIONS QRACE_TORCH_HAS_CUDA=$<BOOL:${TORCH_CUDA_LIBRARY}>
           QRACE_TORCH_MODULE="$<TARGET_FILE_NAME:qrace_torch>")
