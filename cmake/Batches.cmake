# Most of a source's compile time goes to templates that its neighbours use too, so sources are compiled in batches.
# Private names must therefore differ within a target.

option(HARROW_BATCHES "Compile each target's sources in batches" ON)

# The sources that have been edited, from the project's root; scripts/toolchain.sh lists them. Each is compiled alone,
# so that its next change is quick to build.
set(edited ${PROJECT_BINARY_DIR}/edited-sources)
if(EXISTS ${edited})
  file(STRINGS ${edited} HARROW_EDITED)
  list(TRANSFORM HARROW_EDITED PREPEND ${HARROW_ROOT}/)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${edited})
endif()

# harrow_batch(TARGET)
# Comes after the target has all its sources. Those with SKIP_UNITY_BUILD_INCLUSION stay alone.
function(harrow_batch target)
  set(most_in_a_batch 24)
  get_target_property(sources ${target} SOURCES)
  list(LENGTH sources count)
  if(NOT HARROW_BATCHES OR count EQUAL 1)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  math(EXPR batches "(${count} + ${most_in_a_batch} - 1) / ${most_in_a_batch}")
  set(place 0)
  foreach(source ${sources})
    math(EXPR batch "${place} * ${batches} / ${count} + 1")
    math(EXPR place "${place} + 1")
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    if(NOT source IN_LIST HARROW_EDITED)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${batch})
    endif()
  endforeach()
  # It takes a source that a batch includes for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
