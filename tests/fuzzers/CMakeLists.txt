add_library(harrow_readers STATIC model_mutator.cpp readers.cpp)
if(HARROW_LIBFUZZER)
  # The job reader's files are named one by one, so that the fuzzer need not build the engines.
  target_sources(harrow_readers PRIVATE
    ${PROJECT_SOURCE_DIR}/src/options/ini.cpp ${PROJECT_SOURCE_DIR}/src/options/job_file.cpp
    ${PROJECT_SOURCE_DIR}/src/options/option_table.cpp ${PROJECT_SOURCE_DIR}/src/options/option_values.cpp
    ${PROJECT_SOURCE_DIR}/src/problem/strategy_defaults.cpp)
else()
  target_link_libraries(harrow_readers PUBLIC harrow_options)
endif()
target_include_directories(harrow_readers PUBLIC .. ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(harrow_readers PUBLIC harrow_coverage harrow_data harrow_model PRIVATE harrow_onnx_schema)
target_compile_options(harrow_readers PRIVATE ${HARROW_WARNINGS} -O1)
harrow_batch(harrow_readers)

add_executable(readers_test corpus_test.cpp)
target_link_libraries(readers_test PRIVATE harrow_readers harrow_testing GTest::gtest_main)
harrow_speed_up(readers_test)
add_test(NAME readers COMMAND readers_test)

if(HARROW_LIBFUZZER)
  add_executable(fuzz_reader libfuzzer.cpp)
  target_link_libraries(fuzz_reader PRIVATE harrow_readers)
  target_link_options(fuzz_reader PRIVATE -fsanitize=fuzzer)
endif()
