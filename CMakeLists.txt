cmake_minimum_required(VERSION 3.18...3.22)
project(tacho VERSION 0.1.0 DESCRIPTION "A fast Linux profiler" LANGUAGES C)
# CMake sets this itself from 3.21 on.
string(COMPARE EQUAL ${CMAKE_SOURCE_DIR} ${PROJECT_SOURCE_DIR} PROJECT_IS_TOP_LEVEL)

option(TACHO_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(TACHO_WERROR "Treat warnings as errors" OFF)
option(TACHO_STATIC "Build only the command, as one file that needs no library" OFF)
set(TACHO_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 TACHO_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
  # These warn of nested designated initializers too.
  add_compile_options(-Wno-missing-field-initializers)
endif()
add_link_options(LINKER:--as-needed)
if(TACHO_WERROR)
  add_compile_options(-Werror)
endif()
if(TACHO_SANITIZE)
  add_compile_options(-fsanitize=${TACHO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TACHO_SANITIZE})
endif()

include(cmake/libraries.cmake)

# The library is compiled once. The command and the unit tests link the archive, to reach its
# internals; other programs link the shared library, which exports the public API alone.
tacho_sources(src library_sources)
add_library(tacho_objects OBJECT ${library_sources})
target_include_directories(tacho_objects PUBLIC include src)
target_link_libraries(tacho_objects PUBLIC tacho_libraries)

add_library(tacho_static STATIC)
target_link_libraries(tacho_static PUBLIC tacho_objects)

add_library(tacho_shared SHARED)
target_link_libraries(tacho_shared PRIVATE tacho_objects)
target_include_directories(tacho_shared PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(tacho_shared PRIVATE
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/libtacho.map)
set_target_properties(tacho_static tacho_shared PROPERTIES OUTPUT_NAME tacho)
set_target_properties(tacho_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# Each cli/cmd_NAME.c defines cli_command_NAME; commands.inc lists them for main.c.
tacho_sources(cli cli_sources)
set(commands ${cli_sources})
list(FILTER commands INCLUDE REGEX "/cmd_[a-z_]+\\.c$")
list(TRANSFORM commands REPLACE ".*/cmd_([a-z_]+)\\.c$" "CLI_COMMAND(\\1)\n")
list(JOIN commands "" commands)
file(CONFIGURE OUTPUT generated/commands.inc CONTENT "@commands@" @ONLY)
add_executable(tacho ${cli_sources})
target_include_directories(tacho PRIVATE cli)
target_link_libraries(tacho PRIVATE tacho_static)

# Generated and embedded sources, one script for each subject.
file(GLOB generators CONFIGURE_DEPENDS cmake/generate-*.cmake)
foreach(generator ${generators})
  include(${generator})
endforeach()

add_library(tacho::tacho ALIAS tacho_shared)
if(TACHO_STATIC)
  include(cmake/static.cmake)
  return()
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
if(TACHO_TESTS)
  include(cmake/tests.cmake)
endif()
