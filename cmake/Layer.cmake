set(HARROW_WARNINGS -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
set(HARROW_COLD $<$<NOT:$<CONFIG:Debug>>:-O1>)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH HARROW_ROOT)

# The compiler collects its garbage only from 512 MiB on, which saves it time.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=524288>)
include(${CMAKE_CURRENT_LIST_DIR}/Batches.cmake)

# harrow_link(FOLDER LINK)
# A link that is right is left alone, since something may be reading through it.
function(harrow_link folder link)
  if(IS_SYMLINK ${link})
    file(READ_SYMLINK ${link} present)
  endif()
  if(NOT "${present}" STREQUAL folder)
    file(CREATE_LINK ${folder} ${link} SYMBOLIC)
  endif()
endfunction()

# harrow_sees(TARGET FOLDERS...)
# Lets TARGET include the public headers and those of these folders of src/, and no others: its include path is a
# folder of links to them.
function(harrow_sees target)
  set(view ${PROJECT_BINARY_DIR}/src/views/${target})
  file(GLOB stale RELATIVE ${view} ${view}/*)
  list(REMOVE_ITEM stale ${ARGN})
  foreach(link ${stale})
    file(REMOVE ${view}/${link})
  endforeach()
  file(MAKE_DIRECTORY ${view})
  foreach(folder ${ARGN})
    harrow_link(${HARROW_ROOT}/src/${folder} ${view}/${folder})
  endforeach()
  target_include_directories(${target} PRIVATE ${HARROW_ROOT}/include ${view})
endfunction()

# harrow_precompiled(NAME HEADERS...)
# A header for other targets to take with REUSE_FROM: HEADERS, and what nearly every file includes.
function(harrow_precompiled name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE fmt::fmt Threads::Threads)
  target_precompile_headers(${name} PRIVATE <algorithm> <array> <cmath> <deque> <filesystem> <functional> <map>
    <memory> <mutex> <numeric> <optional> <set> <span> <string> <thread> <unordered_map> <variant> <vector>
    <fmt/format.h> <fmt/ranges.h> ${ARGN})
endfunction()

# harrow_layer(NAME [COLD] SOURCES ... [USES layers...] [PUBLIC libraries...] [PRIVATE libraries...])
# One static library for one folder of src/. It sees and links only the layers that it names, and those must have
# been declared before it. A COLD one has little of a run's time, and is optimized less, for a shorter build.
function(harrow_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg COLD "" "SOURCES;USES;PUBLIC;PRIVATE")
  list(TRANSFORM arg_SOURCES PREPEND ${name}/)
  add_library(harrow_${name} STATIC ${arg_SOURCES})
  harrow_sees(harrow_${name} ${name} ${arg_USES})
  foreach(used ${arg_USES})
    if(NOT TARGET harrow_${used})
      message(FATAL_ERROR "${name}/ may not use ${used}/, which is not above it")
    endif()
    target_link_libraries(harrow_${name} PUBLIC harrow_${used})
  endforeach()
  target_link_libraries(harrow_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  target_compile_options(harrow_${name} PRIVATE ${HARROW_WARNINGS})
  if(arg_COLD)
    target_compile_options(harrow_${name} PRIVATE ${HARROW_COLD})
    target_precompile_headers(harrow_${name} REUSE_FROM harrow_cold_headers)
  else()
    target_precompile_headers(harrow_${name} REUSE_FROM harrow_layer_headers)
  endif()
  harrow_batch(harrow_${name})
endfunction()

# harrow_module(TARGET SOURCES...)
# A library in lib/harrow/ that the program loads on demand. It needs no symbol of the program, and exports only
# names that start with harrow_.
function(harrow_module target)
  add_library(${target} MODULE ${ARGN})
  # Unlike a RUNPATH, an RPATH also serves what its libraries open by themselves, as NVRTC does its built-ins.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags
    LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/module-exports.map)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/harrow)
endfunction()
