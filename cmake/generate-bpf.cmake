# Compiles src/capture/bpf/python.bpf.c for the kernel, as bytes for python.c to include.

option(TACHO_BPF "Take Python's frames with BPF, if clang and libbpf's headers are installed" ON)
find_program(TACHO_CLANG clang)
pkg_check_modules(LIBBPF QUIET libbpf>=1.0)

set(bpf_source ${PROJECT_SOURCE_DIR}/src/capture/bpf/python.bpf.c)
set_source_files_properties(${bpf_source} PROPERTIES HEADER_FILE_ONLY ON)
if(NOT TACHO_BPF OR NOT TACHO_CLANG OR NOT LIBBPF_FOUND)
  message(STATUS "Building without BPF, which needs clang and libbpf 1.0")
  return()
endif()

# The C compiler knows where the kernel's headers are, also when it is a cross compiler.
set(bpf_includes ${LIBBPF_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM bpf_includes PREPEND -idirafter)
set(bpf_output ${PROJECT_BINARY_DIR}/generated/python.bpf)
add_custom_command(
  OUTPUT ${bpf_output}.inc
  COMMAND ${TACHO_CLANG} -target bpfel -O2 -g -ffreestanding -fno-stack-protector -Wall
          -Wno-gnu-variable-sized-type-not-at-end
          -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
          -I${PROJECT_SOURCE_DIR}/src ${bpf_includes} -c ${bpf_source} -o ${bpf_output}.o
  COMMAND ${CMAKE_COMMAND} -DINPUT=${bpf_output}.o -DOUTPUT=${bpf_output}.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/list-bytes.cmake
  DEPENDS ${bpf_source} ${PROJECT_SOURCE_DIR}/src/capture/bpf/python_maps.h
          ${PROJECT_SOURCE_DIR}/src/runtime/cpython/snapshot.h
  VERBATIM)
target_sources(tacho_objects PRIVATE ${bpf_output}.inc)
set_source_files_properties(
  src/capture/bpf/python.c src/capture/bpf/absent.c PROPERTIES
  COMPILE_DEFINITIONS TACHO_HAS_BPF
  INCLUDE_DIRECTORIES "${PROJECT_BINARY_DIR}/generated;${LIBBPF_INCLUDE_DIRS}")
