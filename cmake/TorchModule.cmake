# What the LibTorch module is made of. Run as a script, this writes the header OUTPUT with a hash of FILES, which the
# program and the module must share.

if(CMAKE_SCRIPT_MODE_FILE)
  foreach(file ${FILES})
    file(SHA256 ${file} hash)
    string(APPEND hashes ${hash})
  endforeach()
  string(SHA256 hash ${hashes})
  string(SUBSTRING ${hash} 0 12 hash)
  file(WRITE ${OUTPUT} "#define HARROW_MODULE_SOURCES \"${hash}\"\n")
  return()
endif()

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH HARROW_ROOT)

# The folders whose headers it sees.
set(HARROW_MODULE_USES support spec data model region engine coverage stepper cluster diff torch)
# It has its own copy of these, so that it needs no symbol of the program. They keep no state, and use no library.
set(HARROW_MODULE_BORROWS cluster/watchdog.cpp engine/engine.cpp model/graph.cpp model/kinks.cpp model/neurons.cpp
  model/window.cpp support/element_types.cpp support/tensors.cpp)
list(TRANSFORM HARROW_MODULE_BORROWS PREPEND ${HARROW_ROOT}/src/)

list(TRANSFORM HARROW_MODULE_USES REPLACE ".+" "${HARROW_ROOT}/src/\\0/*.h" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE HARROW_MODULE_FILES ${patterns} ${HARROW_ROOT}/src/torch/*.cpp ${HARROW_ROOT}/include/*.h)
list(APPEND HARROW_MODULE_FILES ${HARROW_MODULE_BORROWS})

# A target that links this can include "module_sources.h".
set(header ${PROJECT_BINARY_DIR}/generated/module_sources.h)
add_custom_command(OUTPUT ${header} DEPENDS ${HARROW_MODULE_FILES}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${header} "-DFILES=${HARROW_MODULE_FILES}" -P ${CMAKE_CURRENT_LIST_FILE} VERBATIM)
add_library(harrow_module_sources INTERFACE ${header})
target_include_directories(harrow_module_sources INTERFACE ${PROJECT_BINARY_DIR}/generated)
