# LibTorch's own package file would insist on the CUDA compiler, which we have no use for.
set(TORCH_ROOT "" CACHE PATH "A LibTorch to use in place of the one on the search path, such as a CUDA build")
if(TORCH_ROOT)
  # Nowhere else, or one LibTorch's headers could meet another's libraries.
  set(torch_search PATHS ${TORCH_ROOT} PATH_SUFFIXES include lib NO_DEFAULT_PATH)
endif()
find_path(TORCH_INCLUDE_DIR ATen/ops/bmm.h ${torch_search} REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu ${torch_search} REQUIRED)
cmake_path(GET TORCH_CPU_LIBRARY PARENT_PATH torch_directory)
find_library(TORCH_C10_LIBRARY c10 PATHS ${torch_directory} NO_DEFAULT_PATH REQUIRED)
set(TORCH_INCLUDE_DIRS ${TORCH_INCLUDE_DIR})
set(TORCH_LIBRARIES ${TORCH_CPU_LIBRARY} ${TORCH_C10_LIBRARY})

find_file(TORCH_VERSION_HEADER version.h NO_DEFAULT_PATH REQUIRED
          PATHS ${TORCH_INCLUDE_DIR}/torch/headeronly ${TORCH_INCLUDE_DIR}/torch/csrc/api/include/torch)
file(READ ${TORCH_VERSION_HEADER} torch_header)
string(REGEX MATCH "\"([0-9]+\\.[0-9.]+)" torch_header "${torch_header}")
set(TORCH_VERSION ${CMAKE_MATCH_1})

find_library(TORCH_CUDA_LIBRARY torch_cuda PATHS ${torch_directory} NO_DEFAULT_PATH)
set(TORCH_HAS_CUDA OFF)
if(TORCH_CUDA_LIBRARY)
  find_library(TORCH_C10_CUDA_LIBRARY c10_cuda PATHS ${torch_directory} NO_DEFAULT_PATH REQUIRED)
  find_package(CUDAToolkit QUIET)
  if(CUDAToolkit_FOUND AND TORCH_VERSION VERSION_GREATER_EQUAL 2.1)
    set(TORCH_HAS_CUDA ON)
    list(APPEND TORCH_LIBRARIES ${TORCH_CUDA_LIBRARY} ${TORCH_C10_CUDA_LIBRARY} CUDA::cudart)
  else()
    message(WARNING "This LibTorch has CUDA, but qrace will not use GPUs. That needs LibTorch 2.1 or later, and the CUDA "
                    "toolkit of the same major version: load its module, or set CUDAToolkit_ROOT.")
  endif()
endif()
