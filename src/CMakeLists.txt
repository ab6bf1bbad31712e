# Each layer sees and links only the layers that it names, all of which are above it.

harrow_precompiled(harrow_layer_headers)
harrow_precompiled(harrow_cold_headers <nlohmann/json.hpp>)
target_link_libraries(harrow_cold_headers PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(harrow_cold_headers PRIVATE ${HARROW_COLD})

harrow_layer(support
  SOURCES build.cpp console.cpp csv.cpp element_types.cpp hash.cpp inflated.cpp input_file.cpp input_locator.cpp
          input_names.cpp installation.cpp json.cpp machine.cpp output_file.cpp process.cpp seekable_file.cpp
          tensors.cpp text.cpp thread_pool.cpp torch_module.cpp unicode.cpp
  PUBLIC Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE ZLIB::ZLIB Iconv::Iconv harrow::xxhash harrow_module_sources ${CMAKE_DL_LIBS})
set_source_files_properties(support/build.cpp PROPERTIES
  COMPILE_DEFINITIONS "HARROW_VERSION=\"${PROJECT_VERSION}\";HARROW_BUILD=\"${HARROW_BUILD_NAME}\"")
set_source_files_properties(support/installation.cpp PROPERTIES COMPILE_DEFINITIONS "HARROW_PYTHON=\"${HARROW_PYTHON}\"")

harrow_layer(spec
  SOURCES clause_builder.cpp describe.cpp disjuncts.cpp expected.cpp implied_bounds.cpp input_constraints.cpp
          instances.cpp judge.cpp lexer.cpp list_columns.cpp listed_files.cpp macros.cpp model_files.cpp piecewise.cpp
          polynomial.cpp targets.cpp variables.cpp vnnlib.cpp witness.cpp writer.cpp
  USES support)

harrow_layer(data
  SOURCES array_file.cpp arrays.cpp cells.cpp columns.cpp dataset.cpp decimal_marks.cpp frame.cpp sample_folder.cpp
          images.cpp label_list.cpp labels.cpp one_hot.cpp palette.cpp raster.cpp raw_arrays.cpp sample_format.cpp
          table.cpp table_columns.cpp table_layout.cpp table_lines.cpp sentences.cpp sound.cpp
          codecs/bmp.cpp codecs/gif.cpp codecs/jpeg.cpp codecs/netpbm.cpp codecs/png.cpp codecs/tiff.cpp codecs/webp.cpp
  USES support spec
  PRIVATE GIF::GIF JPEG::JPEG PNG::PNG TIFF::TIFF harrow::sndfile harrow::webp harrow::webpdemux harrow::zip)

add_library(harrow_onnx_schema STATIC)
cmake_path(GET ONNX_PROTO PARENT_PATH onnx_proto_folder)
protobuf_generate(TARGET harrow_onnx_schema PROTOS ${ONNX_PROTO} IMPORT_DIRS ${onnx_proto_folder})
target_include_directories(harrow_onnx_schema SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(harrow_onnx_schema PUBLIC protobuf::libprotobuf)
target_compile_options(harrow_onnx_schema PRIVATE -O1 -w)

harrow_layer(model COLD
  SOURCES affine.cpp feature.cpp forest.cpp forest_outputs.cpp graph.cpp indices.cpp kinks.cpp layers.cpp model.cpp network.cpp neurons.cpp nnet.cpp
          onnx_file.cpp quantization.cpp rewrite.cpp text_input.cpp tokenizer.cpp
          window.cpp wrapping.cpp onnx/activations.cpp onnx/arithmetic.cpp onnx/blocked.cpp onnx/builder.cpp
          onnx/constants.cpp onnx/control_flow.cpp onnx/einsum.cpp onnx/forced_sizes.cpp
          onnx/formula.cpp onnx/functions.cpp onnx/fused.cpp
          onnx/import.cpp onnx/indexing.cpp onnx/linear.cpp onnx/movement.cpp onnx/normalization.cpp onnx/operator.cpp
          onnx/opsets.cpp onnx/proto.cpp onnx/quantized.cpp onnx/ranking.cpp onnx/recurrent.cpp onnx/reductions.cpp
          onnx/resize.cpp onnx/sampling.cpp onnx/spectral.cpp
          onnx/sequences.cpp onnx/signature.cpp onnx/sliding_kernel.cpp onnx/tabular.cpp onnx/trees.cpp
          onnx/value.cpp onnx/windows.cpp
  USES support
  PRIVATE harrow_onnx_schema)

harrow_layer(region
  SOURCES ball.cpp box.cpp distances.cpp edits.cpp grid.cpp input_space.cpp lp_regions.cpp region.cpp transform.cpp
  USES support spec data model)
# Else a comparison or a conversion keeps a loop from being vectorized. No result changes.
target_compile_options(harrow_region PRIVATE -fno-trapping-math)

# The kernels keep vectors in arrays, which those of SVE and RVV do not allow. The x86 sets left out add
# nothing for float32 to the ones kept, and each would be compiled in full.
add_library(harrow_highway INTERFACE)
target_link_libraries(harrow_highway INTERFACE hwy::hwy)
target_compile_definitions(harrow_highway INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_ALL_SVE|HWY_RVV|HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")
# Each of these includes itself once for each instruction set.
set_source_files_properties(engine/simd/element_kernels.cpp engine/simd/live_product_kernel.cpp
  engine/simd/neuron_kernel.cpp engine/simd/product_kernel.cpp engine/simd/slot_kernels.cpp stepper/ball_kernel.cpp
  engine/simd/columns.cpp stepper/lane_kernels.cpp engine/simd/channels/activation.cpp
  engine/simd/channels/band_kernels.cpp engine/simd/channels/map_kernel.cpp engine/simd/channels/pooling.cpp
  engine/simd/channels/row_steps.cpp engine/simd/channels/winograd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

harrow_layer(engine
  SOURCES benchmark.cpp choice.cpp engine.cpp forest_engine.cpp gpu.cpp self_test.cpp text_engine.cpp
          ort/ort_engine.cpp ort/ort_samples.cpp ort/replayer.cpp ort/run_guard.cpp
          ort/session.cpp simd/columns.cpp simd/compiler.cpp simd/element_kernels.cpp simd/fold.cpp simd/index_kernels.cpp
          simd/live_product_kernel.cpp simd/neuron_kernel.cpp simd/product_kernel.cpp simd/products.cpp simd/simd_engine.cpp
          simd/slot_kernels.cpp simd/stage.cpp simd/lane_engine.cpp simd/layout.cpp simd/pages.cpp
          simd/channels/activation.cpp simd/channels/band_kernels.cpp simd/channels/channel_engine.cpp
          simd/channels/byte_filter.cpp
          simd/channels/compiler.cpp simd/channels/convolution.cpp simd/channels/index_steps.cpp
          simd/channels/layers.cpp simd/channels/map.cpp
          simd/channels/map_kernel.cpp simd/channels/matrix_product.cpp simd/channels/memory_plan.cpp
          simd/channels/method.cpp simd/channels/onednn.cpp simd/channels/pooling.cpp simd/channels/product.cpp
          simd/channels/program.cpp simd/channels/row_steps.cpp simd/channels/spread.cpp simd/channels/step.cpp simd/channels/tape.cpp
          simd/channels/view.cpp simd/channels/winograd.cpp
  USES support model
  PRIVATE harrow_highway harrow::dnnl harrow::onnxruntime)
if(CMAKE_CXX_FLAGS_RELEASE MATCHES "-fsanitize=address")
  # The checks of scopes and of pointers to locals would keep these kernels' sums out of registers. Their loads
  # and stores are still checked.
  set_source_files_properties(engine/simd/live_product_kernel.cpp engine/simd/product_kernel.cpp PROPERTIES COMPILE_OPTIONS
    "-O3;-fno-sanitize-address-use-after-scope;-fno-sanitize=null,alignment,object-size,pointer-overflow")
endif()

harrow_layer(forest
  SOURCES annealer.cpp branch_and_bound.cpp case_list.cpp cells.cpp condition.cpp leaf_search.cpp pruned_forest.cpp
  USES support spec data model region)

harrow_layer(property
  SOURCES agreement.cpp fairness.cpp formulas.cpp model_facts.cpp monotonicity.cpp output_bounds.cpp property.cpp
          robustness.cpp two_rows.cpp ctc.cpp detection.cpp detector.cpp embedding.cpp own_margin.cpp segmentation.cpp
          tagging.cpp task_property.cpp transcription.cpp
  USES support spec data model region engine)

harrow_layer(coverage
  SOURCES coverage.cpp coverage_map.cpp criterion.cpp observe.cpp profile.cpp signatures.cpp
  USES support model)

harrow_layer(plan COLD
  SOURCES techniques.cpp
  USES support spec data model region engine property coverage)

harrow_layer(schedule
  SOURCES scheduler.cpp shards.cpp standings.cpp
  USES support)

harrow_layer(records COLD
  SOURCES catalog.cpp contents.cpp row_matching.cpp settling.cpp
  USES support spec model coverage schedule)

# A test links another build of this file in its place.
set_source_files_properties(stepper/kernel/host_device.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
harrow_layer(stepper
  SOURCES ball_kernel.cpp benchmark.cpp exact_stepper.cpp fused_stepper.cpp lane_kernels.cpp lanes.cpp
          mutators.cpp pace.cpp smoothing.cpp starts.cpp stepper.cpp tile_balls.cpp kernel/goals.cpp kernel/host_device.cpp
          kernel/kernel_stepper.cpp kernel/launcher.cpp kernel/network.cpp kernel/probe.cpp
  USES support spec data model region engine coverage
  PRIVATE harrow_highway)

harrow_layer(problem
  SOURCES binding.cpp column_checks.cpp confusion.cpp data_listing.cpp data_rows.cpp data_source.cpp details.cpp
          domain.cpp ensemble.cpp input_cache.cpp label_column.cpp masking.cpp oracle.cpp output_reading.cpp
          query.cpp reading_check.cpp reading_text.cpp recipe.cpp stored_rows.cpp units.cpp
          table_rows.cpp packed_rows.cpp sound_reading.cpp task_reading.cpp
  USES support spec data model region engine property coverage plan schedule records)

harrow_layer(search
  SOURCES account.cpp admission.cpp candidates.cpp centre.cpp coarse_error.cpp corpus.cpp demand.cpp
          descent.cpp disjunct_ranking.cpp
          examination.cpp first_pass.cpp goals.cpp gradient_trust.cpp host_limits.cpp lane_batch.cpp model_search.cpp
          objective.cpp priority.cpp replay_queue.cpp row.cpp row_search.cpp strategies/adaptive.cpp
          strategies/bandit.cpp strategies/bin_enumerator.cpp strategies/descending.cpp strategies/elite_climb.cpp
          strategies/elites.cpp strategies/gradient_free.cpp strategies/hill_climb.cpp strategies/input_diversity.cpp
          strategies/lane_dealer.cpp strategies/mutant.cpp strategies/mutational.cpp strategies/paper.cpp
          strategies/schedules.cpp strategies/strategy.cpp strategies/transfer.cpp strategies/tuner.cpp
          strategies/editing.cpp strategies/single_edits.cpp strategies/token_merits.cpp strategies/leaves.cpp
          strategies/shrinking.cpp strategies/elite_moves.cpp width.cpp
  USES support spec data model region forest engine property coverage plan schedule records stepper problem)

harrow_layer(fuzz COLD
  SOURCES fuzz_worker.cpp kernel_choice.cpp loader.cpp model_memory.cpp resident_model.cpp resident_set.cpp
          row_timeouts.cpp saved_coverage.cpp saved_rows.cpp saved_seeds.cpp seed_exchange.cpp waiting_rows.cpp
  USES support spec data model region engine property coverage plan schedule records stepper problem search)

harrow_layer(store COLD
  SOURCES accuracy.cpp checkpoints.cpp comparison.cpp deflate.cpp finding_tables.cpp hdf5_file.cpp holdings.cpp
          inventory.cpp merge.cpp merged_files.cpp page_writer.cpp reserving_driver.cpp results.cpp run_folder.cpp
          segment_writer.cpp stack_layout.cpp stacks.cpp stock.cpp store_reader.cpp store_union.cpp store_writer.cpp
          summary.cpp trend.cpp usefulness.cpp vnncomp.cpp
  USES support spec model coverage schedule records
  PRIVATE HighFive::HighFive harrow::deflate)
# The precompiled header does not suit HDF5's macros.
set_target_properties(harrow_store PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

harrow_layer(cluster COLD
  SOURCES cluster.cpp gpu_collectives.cpp launch.cpp mpi_module.cpp placement.cpp tree_reduction.cpp watchdog.cpp
  USES support
  PRIVATE ${CMAKE_DL_LIBS})

# Nothing links this. cluster/mpi_module.h loads it under a launcher.
harrow_module(harrow_mpi cluster/cluster.cpp cluster/tree_reduction.cpp cluster/watchdog.cpp cluster/mpi/mailbox.cpp
  cluster/mpi/mpi_cluster.cpp cluster/mpi/roll_call.cpp)
harrow_sees(harrow_mpi support cluster)
target_link_libraries(harrow_mpi PRIVATE harrow_support MPI::MPI_CXX)
target_compile_options(harrow_mpi PRIVATE ${HARROW_WARNINGS} ${HARROW_COLD})
harrow_batch(harrow_mpi)
add_dependencies(harrow_cluster harrow_mpi)

harrow_layer(campaign COLD
  SOURCES attempt.cpp budget.cpp campaign.cpp courier.cpp coverage_exchange.cpp coverage_history.cpp digest.cpp
          epoch_length.cpp exchange.cpp journal.cpp ledger.cpp
          loading_display.cpp publisher.cpp quota.cpp rank_resources.cpp same_inputs.cpp settling_forecast.cpp
          status.cpp stop_signals.cpp
          merging.cpp
  USES support spec data model region engine property coverage plan schedule records store cluster)

harrow_layer(survey COLD
  SOURCES ablation.cpp profiler.cpp sampler.cpp test_set.cpp
  USES support spec data model region engine property coverage plan schedule records stepper problem cluster)

harrow_layer(diagnose
  SOURCES bands.cpp case.cpp diagnose.cpp diagnosis.cpp interventions.cpp modes.cpp patch.cpp shortcut.cpp
          training.cpp training_data.cpp transfer.cpp
  USES support spec data model region engine property coverage plan schedule records stepper problem)

harrow_layer(diff COLD
  SOURCES box_source.cpp diff_worker.cpp evolving_source.cpp generated_source.cpp net.cpp net_file.cpp plan.cpp
          backends/backend_choice.cpp backends/engine_backend.cpp backends/message.cpp backends/ort_backend.cpp
          backends/remote.cpp backends/serve.cpp backends/torch_backend.cpp backends/torch_call.cpp
          cases/blueprints.cpp cases/draft.cpp cases/generator.cpp cases/mutator_chain.cpp cases/net_mutators.cpp
          cases/steering.cpp cases/value_mutators.cpp reference/elementwise.cpp reference/expectation.cpp
          reference/linear.cpp reference/movement.cpp reference/reductions.cpp reference/sliding.cpp
          reference/step.cpp reference/trace.cpp triage/backend_set.cpp triage/compiled_case.cpp
          triage/compiler_pool.cpp triage/gap.cpp triage/record.cpp triage/script.cpp triage/shrinker.cpp
          triage/torch_source.cpp triage/triage.cpp
  USES support spec data model region engine property coverage plan schedule records stepper problem
  PRIVATE harrow_onnx_schema)

harrow_layer(options COLD
  SOURCES conditions.cpp diff_table.cpp ini.cpp job_file.cpp option_table.cpp option_values.cpp problem_options.cpp
          refusals.cpp resolve.cpp search_options.cpp sweep.cpp
  USES support spec data model region engine property coverage plan schedule records problem diff)

harrow_layer(workflow COLD
  SOURCES diff_run.cpp earlier_findings.cpp fuzz_run.cpp minimize_run.cpp run_profiles.cpp sweep_results.cpp
          sweep_run.cpp shared_rows.cpp
  USES support spec data model region engine property coverage plan schedule records stepper problem search fuzz store cluster
       campaign survey diagnose diff options)

harrow_layer(api COLD
  SOURCES run.cpp store.cpp
  USES support spec data model region property coverage plan schedule records store cluster options workflow)

# The public library. It exports only what include/harrow/ declares, and its users need no other package.
add_library(harrow_library SHARED $<TARGET_OBJECTS:harrow_api>)
add_library(harrow::harrow ALIAS harrow_library)
target_link_libraries(harrow_library PRIVATE harrow_api)
target_link_options(harrow_library PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map LINKER:--no-undefined)
target_include_directories(harrow_library PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(harrow_library PUBLIC cxx_std_20)
set_target_properties(harrow_library PROPERTIES OUTPUT_NAME harrow EXPORT_NAME harrow
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

harrow_layer(cli COLD
  SOURCES arguments.cpp bench.cpp campaign_command.cpp compare.cpp coverage.cpp diagnose.cpp diff.cpp differences.cpp
          doctor.cpp export.cpp failures.cpp help.cpp inspect.cpp merge.cpp minimize.cpp profile.cpp replay.cpp replay_witness.cpp
          report.cpp run.cpp spec.cpp status.cpp summary.cpp supports.cpp sweep.cpp sweep_array.cpp
          task_progress.cpp transfer.cpp verify.cpp
  USES support spec data model region engine property coverage plan schedule records stepper problem store cluster campaign
       survey diagnose diff options workflow api
  PRIVATE Boost::program_options)

add_executable(harrow cli/main.cpp)
harrow_sees(harrow support cluster cli)
target_link_libraries(harrow PRIVATE harrow_cli)
target_compile_options(harrow PRIVATE ${HARROW_WARNINGS} ${HARROW_COLD})

# Nothing links this. support/torch_module.h loads it when it is first needed.
if(HARROW_TORCH)
  add_subdirectory(torch)
  add_dependencies(harrow harrow_torch)
endif()
