# One program for each file: tests/unit/test_*.c, examples/*.c and bench/*.c.
enable_testing()

function(tacho_programs pattern directory)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${directory}_${name} ${source})
    target_link_libraries(${directory}_${name} PRIVATE ${ARGN})
    set_target_properties(${directory}_${name} PROPERTIES
                          OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${directory})
    if(directory STREQUAL unit)
      add_test(NAME ${name} COMMAND ${directory}_${name})
    endif()
  endforeach()
endfunction()

tacho_programs(examples/*.c examples tacho_shared)
tacho_programs(bench/*.c bench tacho_static)

# The command and a replay of the recorder, with a pool that times its jobs.
add_executable(bench_tacho bench/span/pool.c $<TARGET_OBJECTS:tacho>)
add_executable(bench_replay bench/span/pool.c bench/span/replay.c)
add_dependencies(bench_tacho tacho)
foreach(name tacho replay)
  target_link_libraries(bench_${name} PRIVATE tacho_static)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY bench/span)
endforeach()

# What scripts/demo profiles: optimised and without frame pointers, but with all its functions.
tacho_programs(examples/demo/words.c demo)
target_compile_options(demo_words PRIVATE -g -O1 -fno-inline)

# These two measure themselves, and would mostly find ThreadSanitizer's own work. They have one thread.
target_compile_options(demo_words PRIVATE -fno-sanitize=thread)
target_compile_options(examples_count PRIVATE -fno-sanitize=thread)

# The command as it is without any optional library, for tests/e2e/build.
get_property(optional GLOBAL PROPERTY TACHO_OPTIONAL_SOURCES)
list(TRANSFORM optional REPLACE "\\.c$" _absent.c OUTPUT_VARIABLE twins)
file(GLOB twins ${twins})
list(TRANSFORM optional REPLACE ".*/([a-z_]+/[a-z_]+)\\.c$" "\\1")
list(JOIN optional | optional)
set(objects "$<TARGET_OBJECTS:tacho_objects>$<SEMICOLON>$<TARGET_OBJECTS:tacho>")
add_executable(tacho_minimal ${twins} "$<FILTER:${objects},EXCLUDE,/(${optional})(_absent)?\\.c\\.o$>")
target_include_directories(tacho_minimal PRIVATE include src cli)
target_link_libraries(tacho_minimal PRIVATE tacho_libraries)
add_dependencies(tacho_minimal tacho)

pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
if(NOT CMOCKA_FOUND)
  set(advice "cmocka is missing (Debian: libcmocka-dev)")
  message(NOTICE "Building without the unit tests, as ${advice}.")
  add_test(NAME "${advice}" COMMAND false)
  return()
endif()

file(GLOB support_sources CONFIGURE_DEPENDS tests/unit/support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC tests/unit)
target_compile_definitions(test_support PUBLIC TACHO_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC tacho_static PkgConfig::CMOCKA)

tacho_programs(tests/unit/test_*.c unit test_support)
target_link_options(unit_test_fault_injection PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=strdup,--wrap=strndup)

# Every build compiles the fuzz targets, so that they keep up; scripts/fuzz links and runs them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
add_library(fuzz_targets OBJECT ${fuzz_sources} tests/unit/support/fake_jvm.c
            tests/unit/support/fake_v8.c)
target_link_libraries(fuzz_targets PUBLIC tacho_static)
if(TACHO_SANITIZE MATCHES fuzzer)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
