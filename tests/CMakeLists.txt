find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_library(harrow_testing STATIC testing/model_maker.cpp testing/scratch.cpp)
target_include_directories(harrow_testing PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(harrow_testing PUBLIC harrow_support GTest::gtest GTest::gmock PRIVATE harrow_onnx_schema)
target_compile_definitions(harrow_testing PUBLIC HARROW_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(harrow_testing PUBLIC ${HARROW_WARNINGS} -Wno-sign-compare -O1)
harrow_batch(harrow_testing)

harrow_precompiled(harrow_test_headers <gmock/gmock.h>)
target_link_libraries(harrow_test_headers PRIVATE harrow_testing)

# harrow_speed_up(TARGET)
# Shortens a test program's build.
function(harrow_speed_up target)
  target_precompile_headers(${target} REUSE_FROM harrow_test_headers)
  target_compile_options(${target} PRIVATE -fPIC) # as the header is
  harrow_batch(${target})
endfunction()

# harrow_test(LAYER SOURCES...)
# Links that layer and those that it uses.
function(harrow_test layer)
  list(TRANSFORM ARGN PREPEND ${layer}/)
  add_executable(${layer}_test ${ARGN})
  target_link_libraries(${layer}_test PRIVATE harrow_${layer} harrow_testing GTest::gtest_main)
  harrow_speed_up(${layer}_test)
  add_test(NAME ${layer} COMMAND ${layer}_test)
endfunction()

# harrow_mpi_test(NAME RANKS SOURCES... LIBRARIES...)
function(harrow_mpi_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "RANKS;SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES} testing/mpi_main.cpp)
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} harrow_cluster harrow_testing)
  harrow_speed_up(${name}_test)
  foreach(ranks ${arg_RANKS})
    add_test(NAME ${name}_on_${ranks}
      COMMAND ${MPIEXEC_EXECUTABLE} --oversubscribe -n ${ranks} $<TARGET_FILE:${name}_test>)
    set_tests_properties(${name}_on_${ranks} PROPERTIES
      ENVIRONMENT "OMPI_MCA_pml=ob1;OMPI_MCA_btl=self,sm" TIMEOUT 300)
  endforeach()
endfunction()

harrow_test(support csv_test.cpp element_types_test.cpp files_test.cpp random_test.cpp text_test.cpp thread_pool_test.cpp
  inflated_test.cpp)
target_link_libraries(support_test PRIVATE ZLIB::ZLIB)
harrow_test(spec formula_property_test.cpp input_constraints_test.cpp
  instances_test.cpp networks_test.cpp targets_test.cpp vnnlib_test.cpp)
target_link_libraries(spec_test PRIVATE harrow_region) # they look at the boxes that specs give
harrow_test(data array_file_test.cpp raster_test.cpp table_test.cpp)
harrow_test(region ball_test.cpp box_test.cpp edits_test.cpp transform_test.cpp)
harrow_test(property ctc_test.cpp detector_test.cpp)
harrow_test(model layers_test.cpp model_test.cpp)
harrow_test(engine agreement.cpp channels_test.cpp choice_test.cpp gpu_test.cpp node_tests_test.cpp operators_test.cpp
  random_graphs_test.cpp skipping_test.cpp suites_test.cpp)
target_link_libraries(engine_test PRIVATE harrow_highway harrow_onnx_schema)
cmake_path(REPLACE_FILENAME ONNX_PROTO backend/test/data/node OUTPUT_VARIABLE node_tests)
set_source_files_properties(engine/node_tests_test.cpp PROPERTIES COMPILE_DEFINITIONS ONNX_NODE_TESTS="${node_tests}")
harrow_test(coverage coverage_test.cpp)
harrow_test(stepper kernel_test.cpp pace_test.cpp smoothing_test.cpp starts_test.cpp step_rule_test.cpp
  steppers_test.cpp)
target_link_libraries(stepper_test PRIVATE harrow_highway)
harrow_test(problem domain_test.cpp)
harrow_test(search corpus_test.cpp elite_moves_test.cpp
  elites_test.cpp lane_dealer_test.cpp model_search_test.cpp mutant_test.cpp paper_test.cpp
  priority_test.cpp replay_queue_test.cpp row_test.cpp schedules_test.cpp tuner_test.cpp width_test.cpp)
harrow_test(fuzz device_test.cpp gradient_free_test.cpp halving_test.cpp puzzles_test.cpp
  turns_test.cpp worker_test.cpp)
harrow_test(store format_test.cpp merge_test.cpp run_folder_test.cpp trend_test.cpp)
harrow_test(schedule scheduler_test.cpp shards_test.cpp)
harrow_test(cluster placement_test.cpp watchdog_test.cpp)
harrow_test(campaign campaign_test.cpp ledger_test.cpp quota_test.cpp saving_test.cpp)
harrow_test(diagnose measures_test.cpp)
harrow_test(diff reference_test.cpp)
harrow_test(options job_file_test.cpp sweep_test.cpp)
harrow_test(workflow extension_test.cpp minimize_run_test.cpp)
harrow_test(api run_test.cpp)
foreach(layer engine stepper fuzz)
  add_dependencies(${layer}_test harrow_torch)
endforeach()

# The chunk kernel's tests once more, with ThreadSanitizer on the threads that stand in for a GPU's.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize=address")
  add_executable(kernel_races_test ${PROJECT_SOURCE_DIR}/src/stepper/kernel/host_device.cpp stepper/kernel_test.cpp)
  target_link_libraries(kernel_races_test PRIVATE harrow_stepper harrow_testing GTest::gtest_main)
  target_compile_options(kernel_races_test PRIVATE -fsanitize=thread)
  target_link_options(kernel_races_test PRIVATE -fsanitize=thread)
  add_test(NAME kernel_races COMMAND kernel_races_test)
endif()

add_executable(break_specs ${PROJECT_SOURCE_DIR}/examples/cpp/break_specs.cpp)
target_link_libraries(break_specs PRIVATE harrow::harrow)
target_compile_options(break_specs PRIVATE ${HARROW_WARNINGS})

add_executable(starts_mpi cli/starts_mpi.cpp)
target_link_libraries(starts_mpi PRIVATE harrow::harrow MPI::MPI_CXX)
set_target_properties(starts_mpi PROPERTIES ENABLE_EXPORTS ON) # the module must find its MPI_Comm_dup
target_compile_options(starts_mpi PRIVATE ${HARROW_WARNINGS})

add_subdirectory(fuzzers)

add_library(call_counter SHARED torch/call_counter.cpp)
target_link_libraries(call_counter PRIVATE harrow::torch)
target_compile_options(call_counter PRIVATE ${HARROW_WARNINGS} -O0)
# at::RecordFunction must have the layout that it has in a release of LibTorch.
target_compile_definitions(call_counter PUBLIC NDEBUG)

add_executable(torch_test torch/fusion_test.cpp torch/tensor_stepper_test.cpp)
target_link_libraries(torch_test PRIVATE call_counter harrow_tensors harrow_stepper harrow_testing GTest::gtest_main)
target_compile_options(torch_test PRIVATE -fopenmp-simd)
add_test(NAME torch COMMAND torch_test)

add_test(NAME structure COMMAND ${Python3_EXECUTABLE} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/structure)
set_tests_properties(structure PROPERTIES ENVIRONMENT HARROW_BUILD=${PROJECT_BINARY_DIR})

harrow_mpi_test(collectives RANKS 1 3 SOURCES cluster/collectives_test.cpp LIBRARIES harrow_engine)
harrow_mpi_test(exchange RANKS 2 SOURCES fuzz/exchange_test.cpp LIBRARIES harrow_fuzz harrow_campaign)

add_library(harrow_simulation STATIC simulation/pretend_worker.cpp simulation/simulation.cpp)
target_link_libraries(harrow_simulation PUBLIC harrow_campaign)
target_include_directories(harrow_simulation PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(harrow_simulation PUBLIC ${HARROW_WARNINGS} -O2)
harrow_batch(harrow_simulation)
add_executable(simulate simulation/main.cpp)
target_link_libraries(simulate PRIVATE harrow_simulation)
harrow_test(simulation simulation_test.cpp)
# The real CUDA and NCCL code and the same tests, with CUDA and NCCL played by MPI.
harrow_mpi_test(nccl_stand_in RANKS 4
  SOURCES cluster/collectives_test.cpp torch/cuda_calls_test.cpp torch/nccl_calls_test.cpp torch/stand_in/stand_in.cpp
          ${PROJECT_SOURCE_DIR}/src/torch/cuda/cuda.cpp ${PROJECT_SOURCE_DIR}/src/torch/cuda/nccl_collectives.cpp
  LIBRARIES MPI::MPI_CXX)
target_include_directories(nccl_stand_in_test BEFORE PRIVATE torch/stand_in)
target_compile_definitions(nccl_stand_in_test PRIVATE NCCL_STAND_IN)

add_library(pretend_gpu MODULE cli/pretend_gpu.cpp)
harrow_sees(pretend_gpu support model engine cluster)
target_link_libraries(pretend_gpu PRIVATE harrow_module_sources)
set_target_properties(pretend_gpu PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/pretend_gpu)

foreach(preloaded fault_injector path_recorder)
  add_library(${preloaded} MODULE cli/${preloaded}.cpp)
  target_link_libraries(${preloaded} PRIVATE ${CMAKE_DL_LIBS})
  target_compile_options(${preloaded} PRIVATE ${HARROW_WARNINGS} -U_FORTIFY_SOURCE -fno-sanitize=all)
  set_target_properties(${preloaded} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

cmake_path(GET MPIEXEC_EXECUTABLE PARENT_PATH mpi_programs)
set(paths PATH=path_list_prepend:${mpi_programs} PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  PYTHONPATH=path_list_prepend:${PROJECT_SOURCE_DIR}/analysis)
foreach(area analysis answers bad_models cases columns commands compilers coverage crashes damage data deployed diagnose diff
             earned faults findings forests forest_specs formats frames gate images install kernel large lists manual memory merging models
             module moving options paper python ranks readings report robustness scripts shells sound standard start statuses
             suites sweep tables tasks texts wiring)
  add_test(NAME cli_${area} COMMAND ${Python3_EXECUTABLE} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_${area}.py)
  set_tests_properties(cli_${area} PROPERTIES ENVIRONMENT_MODIFICATION
    "${paths}")
endforeach()
# The longest begin first, so that none runs alone at the end.
set_tests_properties(cli_compilers cli_crashes cli_diff cli_ranks cli_robustness cli_suites PROPERTIES COST 100)
set_tests_properties(cli_suites PROPERTIES SKIP_REGULAR_EXPRESSION "HARROW_SUITES is not set")
