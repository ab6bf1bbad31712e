# Finds LibTorch under TORCH_ROOT or the prefix path, and makes the target harrow::torch. If that has CUDA, it sets
# HARROW_WITH_CUDA and makes harrow::cuda; and if NCCL is there too, it sets HARROW_WITH_NCCL and makes harrow::nccl.
# The same goes for NVRTC.
# PyTorch's own CMake package is not used, as it insists on nvcc and on the headers of libraries that Harrow never calls.

set(roots ${TORCH_ROOT})
if(Torch_DIR)
  list(APPEND roots ${Torch_DIR}/../../..)
endif()
set(only)
if(roots)
  set(only NO_DEFAULT_PATH)
endif()
find_library(TORCH_CPU_LIBRARY torch_cpu HINTS ${roots} PATH_SUFFIXES lib lib64 ${only})
if(TORCH_CPU_LIBRARY)
  file(REAL_PATH ${TORCH_CPU_LIBRARY} library) # conda's Python package only links to it
  cmake_path(GET library PARENT_PATH torch_libraries)
  find_path(TORCH_INCLUDE_DIR ATen/core/Tensor.h HINTS ${torch_libraries}/.. ${roots} PATH_SUFFIXES include ${only})
endif()
if(NOT TORCH_INCLUDE_DIR)
  message(FATAL_ERROR "LibTorch and its headers were not found. Name the folder that has its include/ and lib/ with "
    "-DTORCH_ROOT. Harrow itself builds without them under -DHARROW_TORCH=OFF.")
endif()

set(config ${torch_libraries}/../share/cmake/Torch/TorchConfig.cmake)
if(EXISTS ${config})
  file(STRINGS ${config} old_abi REGEX "_GLIBCXX_USE_CXX11_ABI=0")
  if(old_abi)
    message(FATAL_ERROR "The LibTorch in ${torch_libraries} has the pre-C++11 ABI. Use PyTorch 2.8 or later.")
  endif()
endif()

set(api ${TORCH_INCLUDE_DIR}/torch/csrc/api/include)

add_library(harrow::torch INTERFACE IMPORTED GLOBAL)
target_include_directories(harrow::torch INTERFACE ${TORCH_INCLUDE_DIR} ${api})
target_link_libraries(harrow::torch INTERFACE ${library} ${torch_libraries}/libc10.so)

if(HARROW_CUDA AND NOT EXISTS ${torch_libraries}/libtorch_cuda.so)
  message(FATAL_ERROR "HARROW_CUDA needs a CUDA build of LibTorch, but ${torch_libraries} has none")
endif()
if(NOT EXISTS ${torch_libraries}/libtorch_cuda.so OR (DEFINED HARROW_CUDA AND NOT HARROW_CUDA))
  return()
endif()

# The module must share LibTorch's own CUDA runtime and NCCL. pip puts those beside the wheel.
file(GLOB cuda_roots ${torch_libraries}/../../nvidia/* ${torch_libraries}/../targets/*)
list(APPEND cuda_roots ${torch_libraries}/.. ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
find_program(NVCC nvcc)
if(NVCC)
  file(REAL_PATH ${NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH toolkit)
  list(APPEND cuda_roots ${toolkit}/..)
endif()
set(where HINTS ${cuda_roots} PATH_SUFFIXES include lib lib64)
file(STRINGS ${torch_libraries}/libc10_cuda.so runtime REGEX "^libcudart[^ ]*\\.so\\.[0-9.]+$" LIMIT_COUNT 1)
find_library(CUDART_LIBRARY NAMES ${runtime} cudart NAMES_PER_DIR ${where})
find_path(CUDART_INCLUDE_DIR cuda_runtime_api.h ${where})
find_path(CUDA_CRT_INCLUDE_DIR crt/host_defines.h ${where})
if(NOT CUDART_LIBRARY OR NOT CUDART_INCLUDE_DIR OR NOT CUDA_CRT_INCLUDE_DIR)
  message(FATAL_ERROR "This LibTorch has CUDA, but the CUDA toolkit's headers or ${runtime} were not found. Name the "
    "toolkit's folder in CUDA_HOME, or build for the CPU alone with -DHARROW_CUDA=OFF.")
endif()
set(HARROW_WITH_CUDA CUDA)
add_library(harrow::cuda INTERFACE IMPORTED GLOBAL)
target_include_directories(harrow::cuda INTERFACE ${CUDART_INCLUDE_DIR} ${CUDA_CRT_INCLUDE_DIR})
target_link_libraries(harrow::cuda INTERFACE
  ${torch_libraries}/libtorch_cuda.so ${torch_libraries}/libc10_cuda.so ${CUDART_LIBRARY})

# For a library that has been found: sets HARROW_WITH_<NAME>, and makes harrow::<name>.
function(harrow_optional_part name)
  set(HARROW_WITH_${name} ${name} PARENT_SCOPE)
  string(TOLOWER harrow::${name} target)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE ${${name}_INCLUDE_DIR})
  target_link_libraries(${target} INTERFACE ${${name}_LIBRARY})
endfunction()

find_path(NVRTC_INCLUDE_DIR nvrtc.h ${where})
string(REGEX MATCH "\\.so\\.[0-9]+$" version "${runtime}")
find_library(NVRTC_LIBRARY NAMES libnvrtc${version} nvrtc NAMES_PER_DIR ${where})
file(STRINGS ${CUDART_INCLUDE_DIR}/cuda_runtime_api.h loads_kernels REGEX "CUDARTAPI cudaLibraryLoadData")
if(NVRTC_INCLUDE_DIR AND NVRTC_LIBRARY AND loads_kernels)
  harrow_optional_part(NVRTC)
else()
  message(WARNING "NVRTC was not found, or CUDA is older than 12.8, so small networks will run without the chunk kernel.")
endif()

find_path(NCCL_INCLUDE_DIR nccl.h ${where})
find_library(NCCL_LIBRARY NAMES libnccl.so.2 nccl NAMES_PER_DIR ${where})
if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  harrow_optional_part(NCCL)
else()
  message(WARNING "NCCL was not found, so ranks will exchange through MPI. -DNCCL_INCLUDE_DIR and -DNCCL_LIBRARY name it.")
endif()
