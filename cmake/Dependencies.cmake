# Finds every library but LibTorch. Each hint named in an error here is explained in docs/building.md.

# harrow_find_library(NAME HEADER [HEADER FOLDERS...])
# Makes the target harrow::NAME of a library whose own CMake package is missing or unusable.
function(harrow_find_library name header)
  string(TOUPPER ${name} hint)
  find_path(${hint}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN} REQUIRED)
  find_library(${hint}_LIBRARY ${name} REQUIRED)
  add_library(harrow::${name} UNKNOWN IMPORTED)
  set_target_properties(harrow::${name} PROPERTIES
    IMPORTED_LOCATION ${${hint}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${hint}_INCLUDE_DIR})
endfunction()

# A later package asks for this too, which would change every file's flags when CMake next runs.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
find_package(GIF 5.1 REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG 1.6 REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(hwy REQUIRED)
harrow_find_library(dnnl oneapi/dnnl/dnnl.hpp)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS program_options)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C CXX)
find_package(HighFive REQUIRED)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()

harrow_find_library(deflate libdeflate.h)
harrow_find_library(sndfile sndfile.h)
harrow_find_library(webp webp/decode.h)
harrow_find_library(webpdemux webp/demux.h)
harrow_find_library(xxhash xxhash.h)
harrow_find_library(zip zip.h)

# ONNX Runtime's own CMake package names the wrong include folder, and its release archives have none.
harrow_find_library(onnxruntime onnxruntime_cxx_api.h onnxruntime onnxruntime/core/session)

# libonnx cannot be installed beside CUDA LibTorch, so the schema is compiled from the Python package.
find_package(Python3 COMPONENTS Interpreter)
if(NOT ONNX_PROTO AND Python3_FOUND)
  execute_process(
    COMMAND ${Python3_EXECUTABLE} -c
      "import importlib.util; print(importlib.util.find_spec('onnx').submodule_search_locations[0])"
    OUTPUT_VARIABLE onnx_package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
set(HARROW_PYTHON "${Python3_EXECUTABLE}" CACHE STRING
  "The Python that writes reports: an absolute path, or one relative to the installed program")
find_file(ONNX_PROTO onnx-ml.proto HINTS ${onnx_package} PATH_SUFFIXES onnx REQUIRED)
