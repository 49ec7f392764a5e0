# What `cmake --install` and `cpack` ship.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(tacho_shared PROPERTIES EXPORT_NAME tacho)
install(TARGETS tacho tacho_static)
install(TARGETS tacho_shared EXPORT tacho INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tacho TYPE INCLUDE)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/tacho)
install(EXPORT tacho NAMESPACE tacho:: FILE tacho-config.cmake DESTINATION ${package_directory})
write_basic_package_version_file(tacho-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tacho-config-version.cmake DESTINATION ${package_directory})

file(RELATIVE_PATH prefix_from_pc /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
get_property(private_libraries GLOBAL PROPERTY TACHO_LINK_FLAGS)
list(JOIN private_libraries " " private_libraries)
configure_file(packaging/tacho.pc.in tacho.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tacho.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(data ${CMAKE_INSTALL_DATADIR})
install(FILES packaging/completion/tacho.bash RENAME tacho
        DESTINATION ${data}/bash-completion/completions)
install(FILES packaging/completion/_tacho DESTINATION ${data}/zsh/vendor-completions)
install(FILES packaging/completion/tacho.fish DESTINATION ${data}/fish/vendor_completions.d)
install(FILES packaging/tacho.service DESTINATION lib/systemd/system)
install(FILES README.md CHANGELOG.md LICENSE NOTICE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
include(cmake/event-tables.cmake)

# The link named perf has a directory of its own, which those who want it put on their PATH.
set(link_directory ${CMAKE_INSTALL_LIBEXECDIR}/tacho)
file(RELATIVE_PATH link_target /${link_directory} /${CMAKE_INSTALL_BINDIR}/tacho)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/link)
file(CREATE_LINK ${link_target} ${PROJECT_BINARY_DIR}/link/perf SYMBOLIC)
install(DIRECTORY ${PROJECT_BINARY_DIR}/link/ DESTINATION ${link_directory})

if(NOT CMAKE_CROSSCOMPILING)
  install(CODE "execute_process(COMMAND ${PROJECT_SOURCE_DIR}/packaging/write-manual
                                $<TARGET_FILE:tacho> ${PROJECT_BINARY_DIR}/man1
                                RESULT_VARIABLE failed)
                if(failed)
                  message(FATAL_ERROR \"The manual pages could not be written\")
                endif()")
  install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tacho developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Counts and samples events, and reads and writes perf.data.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# These are opened on first use, so the linker knows nothing of them.
get_property(opened_packages GLOBAL PROPERTY TACHO_OPENED_PACKAGES)
list(JOIN opened_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
include(CPack)
