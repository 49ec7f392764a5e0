# Compiles each src/capture/bpf/NAME.bpf.c for the kernel, as bytes for NAME.c to include.

option(TACHO_BPF "Take Python's frames and the causes of waits with BPF, if clang and libbpf's headers are installed" ON)
find_program(TACHO_CLANG clang)

set(bpf_directory ${PROJECT_SOURCE_DIR}/src/capture/bpf)
file(GLOB bpf_sources CONFIGURE_DEPENDS ${bpf_directory}/*.bpf.c)
set_source_files_properties(${bpf_sources} PROPERTIES HEADER_FILE_ONLY ON)
if(NOT TACHO_BPF OR NOT TACHO_HAS_LIBBPF)
  return()
elseif(NOT TACHO_CLANG AND TACHO_WITH_LIBBPF STREQUAL AUTO)
  message(NOTICE "Building without BPF, as clang is missing.")
  file(GLOB clangs CONFIGURE_DEPENDS /usr/bin/clang)
  return()
elseif(NOT TACHO_CLANG)
  message(FATAL_ERROR "tacho cannot be built with BPF, as clang is missing.")
endif()

# The C compiler knows where the kernel's headers are, also when it is a cross compiler.
set(bpf_includes ${LIBBPF_INCLUDE_DIR} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM bpf_includes PREPEND -idirafter)
foreach(bpf_source ${bpf_sources})
  get_filename_component(bpf_name ${bpf_source} NAME_WE)
  set(bpf_output ${PROJECT_BINARY_DIR}/generated/${bpf_name}.bpf)
  add_custom_command(
    OUTPUT ${bpf_output}.inc
    COMMAND ${TACHO_CLANG} -target bpfel -O2 -g -ffreestanding -fno-stack-protector -Wall
            -Wno-gnu-variable-sized-type-not-at-end
            -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
            -MD -MF ${bpf_output}.d -MT ${bpf_output}.inc
            -I${PROJECT_SOURCE_DIR}/src ${bpf_includes} -c ${bpf_source} -o ${bpf_output}.o
    COMMAND ${CMAKE_COMMAND} -DINPUT=${bpf_output}.o -DOUTPUT=${bpf_output}.inc
            -P ${PROJECT_SOURCE_DIR}/cmake/list-bytes.cmake
    DEPENDS ${bpf_source}
    DEPFILE ${bpf_output}.d
    VERBATIM)
  target_sources(tacho_objects PRIVATE ${bpf_output}.inc)
endforeach()
file(GLOB bpf_loaders ${bpf_directory}/*.c)
set_source_files_properties(${bpf_loaders} PROPERTIES COMPILE_DEFINITIONS TACHO_HAS_BPF)
