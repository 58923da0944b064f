# Installs the program and its CMake package. Templates and runtime are inside the program.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/webkiln)
write_basic_package_version_file(webkiln-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

# ONNX and protobuf are shared libraries, and usually not the system's.
set_target_properties(webkiln PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS webkiln EXPORT webkiln-targets)
install(EXPORT webkiln-targets NAMESPACE webkiln:: DESTINATION ${package_folder})
install(
  FILES cmake/webkiln-config.cmake cmake/webkiln_add_model.cmake ${PROJECT_BINARY_DIR}/webkiln-config-version.cmake
  DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)

# The same names serve a project that takes this one in with add_subdirectory or FetchContent.
add_executable(webkiln::webkiln ALIAS webkiln)
include(cmake/webkiln_add_model.cmake)
