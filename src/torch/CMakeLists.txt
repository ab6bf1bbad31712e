# The LibTorch module. This folder is a part of Harrow's build, and also a project of its own, which needs only
# LibTorch: scripts/harrow-build-torch builds it so.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(harrow_torch LANGUAGES CXX)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_STANDARD_REQUIRED ON)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  set(CMAKE_BUILD_TYPE Release)
  find_package(Threads REQUIRED)
  include(../../cmake/Layer.cmake)
  include(../../cmake/TorchModule.cmake)
endif()
include(../../cmake/LibTorch.cmake)
string(JOIN ", " parts CPU ${HARROW_WITH_CUDA} ${HARROW_WITH_NCCL})
message(STATUS "Harrow's module: ${parts}; by ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# Apart from the entries, so that a test can link them.
add_library(harrow_tensors OBJECT torch_interpreter.cpp engine/fusion.cpp engine/gpu_fusion.cpp
  engine/own_kernel.cpp engine/torch_attention.cpp
  engine/torch_elements.cpp engine/torch_engine.cpp engine/torch_graph.cpp engine/torch_kinks.cpp
  engine/torch_movement.cpp engine/torch_norms.cpp engine/torch_operations.cpp engine/torch_windows.cpp
  stepper/lane_columns.cpp stepper/tensor_annealing.cpp
  stepper/tensor_balls.cpp stepper/tensor_constraints.cpp stepper/tensor_coverage.cpp stepper/tensor_margins.cpp
  stepper/tensor_starts.cpp stepper/tensor_stepper.cpp stepper/transfers.cpp)
target_link_libraries(harrow_tensors PUBLIC harrow::torch)
if(HARROW_WITH_CUDA)
  target_sources(harrow_tensors PRIVATE cuda/cuda.cpp cuda/kernel_device.cpp cuda/program.cpp)
  target_link_libraries(harrow_tensors PUBLIC harrow::cuda ${CMAKE_DL_LIBS})
  target_include_directories(harrow_tensors PRIVATE ${PROJECT_BINARY_DIR}/generated)
else()
  target_sources(harrow_tensors PRIVATE cuda/no_cuda.cpp)
endif()

harrow_module(harrow_torch entries.cpp ${HARROW_MODULE_BORROWS})
target_link_libraries(harrow_torch PRIVATE harrow_tensors harrow_module_sources Threads::Threads ${CMAKE_DL_LIBS})
if(HARROW_WITH_NCCL)
  target_sources(harrow_torch PRIVATE cuda/nccl_collectives.cpp)
  target_link_libraries(harrow_torch PRIVATE harrow::nccl)
else()
  target_sources(harrow_torch PRIVATE cuda/no_nccl.cpp)
endif()

if(HARROW_WITH_CUDA)
  # The module carries its kernels' headers as text.
  set(kernel_headers support/freestanding.h spec/margin_view.h stepper/step_rule.h stepper/step_rule-inl.h
    stepper/kernel/job.h stepper/kernel/layers.h stepper/kernel/one_lane.h stepper/kernel/lane_step.h
    stepper/kernel/chunk_kernel.h torch/kernels/numbers.h torch/kernels/packs.h torch/kernels/elements.h
    torch/kernels/maxima.h torch/kernels/norms.h)
  foreach(header ${kernel_headers})
    file(READ ${HARROW_ROOT}/src/${header} text)
    string(APPEND kernel_names "\"${header}\",")
    string(APPEND kernel_texts "R\"header(${text})header\",")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${HARROW_ROOT}/src/${header})
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/kernel_sources.h @ONLY CONTENT [[
#include <array>
constexpr std::array kKernelSourceNames = {@kernel_names@};
constexpr std::array kKernelSources = {@kernel_texts@};
]])
endif()

foreach(target harrow_tensors harrow_torch)
  harrow_sees(${target} ${HARROW_MODULE_USES})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # Its time goes to LibTorch, so it is built for a short build. Only the loops of fusions are vectorized.
  target_compile_options(${target} PRIVATE ${HARROW_WARNINGS} -O1
    -fopenmp-simd -fno-trapping-math -fno-math-errno $<$<CXX_COMPILER_ID:GNU>:-fno-tree-sink>)
  # at::RecordFunction must have the layout that it has in a release of LibTorch.
  target_compile_definitions(${target} PRIVATE NDEBUG)
  harrow_batch(${target})
endforeach()
