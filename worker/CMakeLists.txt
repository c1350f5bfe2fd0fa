# The program opens this module only when it trains with LibTorch.
qrace_sources(sources engines/torch)
if(TORCH_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "/worker/engines/torch/no_cuda/")
else()
  list(FILTER sources EXCLUDE REGEX "/worker/engines/torch/cuda/")
endif()
add_library(qrace_torch MODULE ${sources} nn/extras.cpp nn/loss.cpp nn/stepper.cpp data/memory_limit.cpp
                           engines/host_loop/train.cpp engines/host_loop/predict.cpp)
qrace_unity_build(qrace_torch)
target_include_directories(qrace_torch SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})
# A downloaded LibTorch has fmt's headers among its own, of another version than the library that we would link.
target_link_libraries(qrace_torch PRIVATE qrace_options fmt::fmt-header-only ${TORCH_LIBRARIES})

qrace_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/worker/engines/torch/")
list(FILTER sources EXCLUDE REGEX "/worker/models/onnx/")
add_library(qrace_worker STATIC ${sources})
qrace_unity_build(qrace_worker)
target_link_libraries(qrace_worker PUBLIC qrace_common PRIVATE hwy::hwy liblzf::liblzf)
add_dependencies(qrace_worker qrace_torch)
set_property(
  SOURCE engines/devices/backend.cpp
  PROPERTY COMPILE_DEFINITIONS QRACE_TORCH_HAS_CUDA=$<BOOL:${TORCH_HAS_CUDA}>
           QRACE_TORCH_MODULE="$<TARGET_FILE_NAME:qrace_torch>")

# NVRTC compiles the GPU's kernels at run time, from these.
include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} engines/cuda/kernel/*)
qrace_embed_kernel_sources(
  qrace_worker ${kernel_files} common/base/splitmix.hpp worker/data/loss_kind.hpp worker/nn/formula_types.hpp
  worker/nn/formulas-inl.hpp worker/nn/noise.hpp worker/nn/penalty.hpp)

include(${PROJECT_SOURCE_DIR}/cmake/Onnx.cmake)
