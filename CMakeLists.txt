cmake_minimum_required(VERSION 3.25)
project(harrow VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(HARROW_CUDA "Search on GPUs; needs CUDA LibTorch and NCCL" OFF)
option(HARROW_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Dependencies.cmake)
include(cmake/BuildName.cmake)
include(cmake/Layer.cmake)

add_subdirectory(src)
if(HARROW_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
