# Finds every library. Each hint named in an error here is explained in docs/building.md.

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(hwy REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS program_options)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C CXX)
find_package(HighFive REQUIRED)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(Torch REQUIRED)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
add_library(harrow::xxhash UNKNOWN IMPORTED)
set_target_properties(harrow::xxhash PROPERTIES
  IMPORTED_LOCATION ${XXHASH_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${XXHASH_INCLUDE_DIR})

if(HARROW_CUDA)
  if(NOT TARGET torch_cuda)
    message(FATAL_ERROR "HARROW_CUDA needs a CUDA build of LibTorch, but found ${Torch_DIR}")
  endif()
  find_package(CUDAToolkit REQUIRED)
  find_path(NCCL_INCLUDE_DIR nccl.h REQUIRED)
  find_library(NCCL_LIBRARY nccl REQUIRED)
  add_library(harrow::nccl UNKNOWN IMPORTED)
  set_target_properties(harrow::nccl PROPERTIES
    IMPORTED_LOCATION ${NCCL_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${NCCL_INCLUDE_DIR})
endif()

# ONNX Runtime's own CMake package names the wrong include folder, and its release archives have none.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
find_library(ONNXRUNTIME_LIBRARY onnxruntime REQUIRED)
add_library(harrow::onnxruntime UNKNOWN IMPORTED)
set_target_properties(harrow::onnxruntime PROPERTIES
  IMPORTED_LOCATION ${ONNXRUNTIME_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${ONNXRUNTIME_INCLUDE_DIR})

# libonnx cannot be installed beside CUDA LibTorch, so the schema is compiled from the Python package.
find_package(Python3 COMPONENTS Interpreter)
if(NOT ONNX_PROTO AND Python3_FOUND)
  execute_process(
    COMMAND ${Python3_EXECUTABLE} -c
      "import importlib.util; print(importlib.util.find_spec('onnx').submodule_search_locations[0])"
    OUTPUT_VARIABLE onnx_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
find_file(ONNX_PROTO onnx-ml.proto HINTS ${onnx_package} PATH_SUFFIXES onnx REQUIRED)
