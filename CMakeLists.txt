cmake_minimum_required(VERSION 3.25)
project(harrow VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(HARROW_TORCH "Build the LibTorch module; the tests need it" ON)
option(HARROW_CUDA "Build that module for GPUs; needs CUDA LibTorch" OFF)
option(HARROW_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HARROW_LIBFUZZER "Instrument for libFuzzer, with sanitizers; needs Clang and the tests" OFF)

if(HARROW_LIBFUZZER)
  add_compile_options(-g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

# Where a file's flags differ from a precompiled header's, GCC passes over the header, but Clang may refuse the file.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

# The layers also go into a shared library, where calls would else be neither inlined nor direct.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)

include(cmake/Dependencies.cmake)
include(cmake/BuildName.cmake)
include(cmake/Layer.cmake)
include(cmake/TorchModule.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)
if(HARROW_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
