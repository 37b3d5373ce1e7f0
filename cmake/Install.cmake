# `cmake --install`: the libraries, their headers, and the package that find_package(seekless) loads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/seekless)
install(TARGETS seekless_format seekless_image seekless_converter seekless_reader EXPORT seekless-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/seekless TYPE INCLUDE)
install(EXPORT seekless-targets NAMESPACE seekless:: DESTINATION ${package_dir})

configure_file(cmake/seekless-config.cmake.in seekless-config.cmake @ONLY)
write_basic_package_version_file(seekless-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/Dependencies.cmake ${PROJECT_BINARY_DIR}/seekless-config.cmake
              ${PROJECT_BINARY_DIR}/seekless-config-version.cmake DESTINATION ${package_dir})
