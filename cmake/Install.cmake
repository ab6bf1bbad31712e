# What `cmake --install` gives. The program looks for its files in ../share/harrow and ../lib/harrow, so
# those parts are fixed. The component `program` is what a bundle takes.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(HARROW_TORCH)
  install(TARGETS harrow_torch LIBRARY DESTINATION lib/harrow)
endif()
install(TARGETS harrow_library EXPORT harrow LIBRARY)
install(DIRECTORY include/harrow DESTINATION include)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/harrow)
install(EXPORT harrow NAMESPACE harrow:: FILE harrowConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(harrowConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/harrowConfigVersion.cmake DESTINATION ${package_folder})

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS harrow RUNTIME DESTINATION bin)
install(TARGETS harrow_mpi LIBRARY DESTINATION lib/harrow)
install(PROGRAMS scripts/harrow-build-torch DESTINATION bin)
foreach(file ${HARROW_MODULE_FILES} ${HARROW_ROOT}/src/torch/CMakeLists.txt)
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${HARROW_ROOT} OUTPUT_VARIABLE name)
  cmake_path(GET name PARENT_PATH folder)
  install(FILES ${file} DESTINATION share/harrow/module/${folder})
endforeach()
install(FILES cmake/Batches.cmake cmake/Layer.cmake cmake/LibTorch.cmake cmake/TorchModule.cmake cmake/module-exports.map
  DESTINATION share/harrow/module/cmake)
install(DIRECTORY analysis docs examples jobs slurm DESTINATION share/harrow USE_SOURCE_PERMISSIONS
  REGEX "/(__pycache__|[^/]*\\.egg-info|analysis/build|jobs/paper/suites)$" EXCLUDE)
install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE README.md DESTINATION share/harrow)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/harrow)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/harrow/module)
harrow_link(${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/share/harrow/module/src)
configure_file(scripts/harrow-build-torch ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/harrow-build-torch COPYONLY)
foreach(folder analysis slurm)
  harrow_link(${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/harrow/${folder})
endforeach()
