# Finds the libraries that tacho uses, and names each that is missing or too old.
# Gives the target tacho_libraries, and generated/libraries.h for src/base/dynlib.h.
include(CheckCSourceCompiles)
find_package(Threads REQUIRED)
find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
  message(FATAL_ERROR "tacho cannot be built without pkg-config (Debian: pkgconf)")
endif()

add_library(tacho_libraries INTERFACE)
if(TACHO_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()

# Links a program that uses `symbol`. Sets `works`, and `soname` to the library that it then needs.
function(tacho_probe id header symbol)
  file(TIMESTAMP "${${id}_LIBRARY}" built)
  file(TIMESTAMP "${${id}_INCLUDE_DIR}/${header}" written)
  set(stamp "${${id}_LIBRARY} ${built} ${${id}_INCLUDE_DIR} ${written} ${symbol}")
  if(NOT "${TACHO_PROBED_${id}}" STREQUAL stamp)
    set(program ${PROJECT_BINARY_DIR}/probes/${id})
    file(WRITE ${program}.c "#include <stdio.h>\n#include <${header}>\n"
                            "int main(void) { return printf(\"%p\", (void *)&${symbol}); }\n")
    # An archive's own needs are left to the real link.
    if(${id}_LIBRARY MATCHES "\\.a$")
      set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    endif()
    try_compile(works ${PROJECT_BINARY_DIR}/probes ${program}.c COPY_FILE ${program}
                CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${${id}_INCLUDE_DIR}"
                LINK_LIBRARIES ${${id}_LIBRARY})
    if(NOT works)
      unset(works CACHE)
      set(works FALSE PARENT_SCOPE)
      return()
    endif()
    unset(works CACHE)
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${program} OUTPUT_VARIABLE headers ERROR_QUIET)
    string(REGEX MATCH "NEEDED +(lib${arg_LIBRARY}[^\n]*)" needed "${headers}")
    set(TACHO_SONAME_${id} "${CMAKE_MATCH_1}" CACHE INTERNAL "")
    set(TACHO_PROBED_${id} "${stamp}" CACHE INTERNAL "")
  endif()
  set(works TRUE PARENT_SCOPE)
  set(soname "${TACHO_SONAME_${id}}" PARENT_SCOPE)
endfunction()

# Sets `fault` to what is wrong with the library, or else to nothing, and then `soname` too.
function(tacho_find id)
  foreach(path ${id}_LIBRARY ${id}_INCLUDE_DIR)
    if(NOT EXISTS "${${path}}")
      unset(${path} CACHE)
    endif()
  endforeach()
  if(arg_MODULE)
    unset(__pkg_config_checked_pc_${id} CACHE)
    pkg_check_modules(pc_${id} QUIET ${arg_MODULE})
  endif()
  find_path(${id}_INCLUDE_DIR ${arg_HEADER} HINTS ${pc_${id}_INCLUDEDIR} ${pc_${id}_INCLUDE_DIRS})
  find_library(${id}_LIBRARY ${arg_LIBRARY} HINTS ${pc_${id}_LIBRARY_DIRS})

  if(NOT ${id}_INCLUDE_DIR OR NOT EXISTS "${${id}_INCLUDE_DIR}/${arg_HEADER}")
    set(fault "is missing" PARENT_SCOPE)
  elseif(NOT ${id}_LIBRARY AND TACHO_STATIC)
    set(fault "has no lib${arg_LIBRARY}.a" PARENT_SCOPE)
  elseif(NOT ${id}_LIBRARY)
    set(fault "is missing" PARENT_SCOPE)
  elseif(pc_${id}_VERSION AND pc_${id}_VERSION VERSION_LESS "${arg_SINCE}")
    set(fault "is too old: ${pc_${id}_VERSION}" PARENT_SCOPE)
  else()
    tacho_probe(${id} ${arg_HEADER} ${arg_SYMBOL})
    if(works)
      set(fault "" PARENT_SCOPE)
      set(soname "${soname}" PARENT_SCOPE)
    else()
      set(fault "is too old or broken: a program cannot use ${arg_SYMBOL}" PARENT_SCOPE)
    endif()
  endif()
endfunction()

# Sets `package` to the Debian package that has a shared library, or to nothing.
function(tacho_package_of soname)
  set(owner "")
  if(soname AND NOT CMAKE_CROSSCOMPILING)
    execute_process(COMMAND dpkg-query -S "*/${CMAKE_LIBRARY_ARCHITECTURE}/${soname}"
                    OUTPUT_VARIABLE owner ERROR_QUIET)
  endif()
  string(REGEX MATCH "^[a-z0-9][a-z0-9.+-]+" owner "${owner}")
  set(package "${owner}" PARENT_SCOPE)
endfunction()

# tacho_library(ID NAME LIBRARY name HEADER file SYMBOL function DEBIAN package [MODULE pkg-config]
#               [SINCE version] [FOR feature [SOURCES file...]] [OPENED])
#
# A library with FOR is optional. Without it, each of its SOURCES gives way to its twin
# NAME_absent.c, if it has one. An OPENED library is loaded on first use, unless tacho is static.
function(tacho_library id name)
  cmake_parse_arguments(arg OPENED "LIBRARY;HEADER;SYMBOL;DEBIAN;MODULE;SINCE;FOR" SOURCES ${ARGN})
  set(wanted ON)
  if(arg_FOR)
    set(TACHO_WITH_${id} AUTO CACHE STRING "Use ${name}, for ${arg_FOR}: AUTO, ON or OFF")
    set(wanted ${TACHO_WITH_${id}})
  endif()
  set(soname "")
  set(package "")
  set(fault "is turned off")
  if(wanted)
    tacho_find(${id})
  endif()

  if(arg_SINCE)
    set(advice "${name} ${arg_SINCE} or later (Debian: ${arg_DEBIAN})")
  else()
    set(advice "${name} (Debian: ${arg_DEBIAN})")
  endif()
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  list(TRANSFORM arg_SOURCES REPLACE "\\.c$" _absent.c OUTPUT_VARIABLE twins)
  set_property(GLOBAL APPEND PROPERTY TACHO_OPTIONAL_SOURCES ${arg_SOURCES})
  if(NOT fault)
    set(unused ${twins})
    if(NOT ${id}_INCLUDE_DIR IN_LIST CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
      target_include_directories(tacho_libraries SYSTEM INTERFACE ${${id}_INCLUDE_DIR})
    endif()
    if(arg_OPENED AND NOT TACHO_STATIC)
      if(NOT soname)
        message(FATAL_ERROR "tacho opens ${name} at run time, but ${${id}_LIBRARY} is not a "
                            "shared library. Install that, or set -DTACHO_WITH_${id}=OFF.")
      endif()
      if(NOT "${TACHO_PACKAGE_STAMP_${id}}" STREQUAL "${TACHO_PROBED_${id}}")
        tacho_package_of(${soname})
        set(TACHO_PACKAGE_${id} "${package}" CACHE INTERNAL "")
        set(TACHO_PACKAGE_STAMP_${id} "${TACHO_PROBED_${id}}" CACHE INTERNAL "")
      endif()
      set(package "${TACHO_PACKAGE_${id}}")
      set_property(GLOBAL APPEND PROPERTY TACHO_OPENED_PACKAGES ${package})
    else()
      target_link_libraries(tacho_libraries INTERFACE ${${id}_LIBRARY})
      set_property(GLOBAL APPEND PROPERTY TACHO_LINK_FLAGS -l${arg_LIBRARY})
    endif()
    set(has 1)
  else()
    set(has 0)
    set(unused ${arg_SOURCES})
    # Installing the library makes the next build look again, and afresh.
    unset(${id}_LIBRARY CACHE)
    unset(${id}_INCLUDE_DIR CACHE)
    list(TRANSFORM CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES APPEND /${arg_HEADER} OUTPUT_VARIABLE paths)
    file(GLOB headers CONFIGURE_DEPENDS ${paths})
    if(wanted STREQUAL AUTO)
      message(NOTICE "Building without ${name}, which ${fault}. For ${arg_FOR}, install ${advice}.")
    elseif(wanted)
      set_property(GLOBAL APPEND_STRING PROPERTY TACHO_FAULTS
                   "\n  ${name} ${fault}. Install ${advice}.")
    endif()
  endif()
  set_property(GLOBAL APPEND PROPERTY TACHO_UNUSED_SOURCES ${unused})
  set(TACHO_HAS_${id} ${has} PARENT_SCOPE)
  if(arg_FOR)
    string(JOIN "\", \"" row "${name}" "${arg_FOR}" "${advice}" "${soname}" "${package}")
    set_property(GLOBAL APPEND_STRING PROPERTY TACHO_LIBRARY_TABLE
                 "#define TACHO_HAS_${id} ${has}\n#define TACHO_LIBRARY_${id} \"${row}\"\n")
  endif()
endfunction()

# In the order of a static link: each before those that it uses.
tacho_library(TRACEEVENT libtraceevent OPENED FOR "the fields of tracepoints" SINCE 1.1
              MODULE libtraceevent LIBRARY traceevent HEADER traceevent/event-parse.h
              SYMBOL tep_parse_format DEBIAN libtraceevent-dev
              SOURCES src/stream/tracepoints.c src/stream/print_guards.c)
tacho_library(PFM libpfm4 OPENED FOR "libpfm4's event names"
              LIBRARY pfm HEADER perfmon/pfmlib.h SYMBOL pfm_get_os_event_encoding
              DEBIAN libpfm4-dev SOURCES src/catalog/pfm.c)
tacho_library(JANSSON Jansson FOR "vendors' event tables" SINCE 2.11
              MODULE jansson LIBRARY jansson HEADER jansson.h SYMBOL json_loadb
              DEBIAN libjansson-dev SOURCES src/catalog/vendor.c)
tacho_library(ZYDIS Zydis OPENED FOR "disassembling all of x86" SINCE 4.0
              LIBRARY Zydis HEADER Zydis/Zydis.h SYMBOL ZydisDecoderDecodeFull
              DEBIAN libzydis-dev SOURCES src/binary/disassembler/zydis.c)
tacho_library(CAPSTONE Capstone OPENED FOR "disassembling AArch64, and x86 without Zydis" SINCE 4.0
              MODULE capstone LIBRARY capstone HEADER capstone/capstone.h SYMBOL cs_regs_access
              DEBIAN libcapstone-dev SOURCES src/binary/disassembler/capstone.c)
tacho_library(NCURSES ncursesw OPENED FOR "the terminal browser" SINCE 6.1
              MODULE ncursesw LIBRARY ncursesw HEADER curses.h SYMBOL newterm
              DEBIAN libncurses-dev SOURCES cli/tui/screen.c)
tacho_library(DEBUGINFOD libdebuginfod OPENED FOR "downloading symbols" SINCE 0.179
              MODULE libdebuginfod LIBRARY debuginfod HEADER elfutils/debuginfod.h
              SYMBOL debuginfod_get_url DEBIAN libdebuginfod-dev
              SOURCES src/binary/locate/debuginfod_client.c)
tacho_library(LIBBPF libbpf OPENED FOR "what BPF adds to Python's stacks and to waits" SINCE 1.0
              MODULE libbpf LIBRARY bpf HEADER bpf/libbpf.h SYMBOL libbpf_bpf_map_type_str
              DEBIAN libbpf-dev)
if(TACHO_STATIC)
  set(TACHO_WITH_CURL OFF CACHE STRING "It would bring TLS, and a dozen other libraries")
endif()
tacho_library(CURL libcurl OPENED FOR "pushing profiles" SINCE 7.66
              MODULE libcurl LIBRARY curl HEADER curl/curl.h SYMBOL curl_url_get
              DEBIAN libcurl4-openssl-dev SOURCES src/session/push/http.c)
tacho_library(DEFLATE libdeflate FOR "reading compressed DWARF faster"
              MODULE libdeflate LIBRARY deflate HEADER libdeflate.h SYMBOL libdeflate_zlib_decompress
              DEBIAN libdeflate-dev SOURCES src/binary/dwarf/inflate.c)
tacho_library(DW libdw SINCE 0.183 MODULE libdw LIBRARY dw HEADER elfutils/libdw.h
              SYMBOL dwarf_get_units DEBIAN libdw-dev)
tacho_library(ELF libelf SINCE 0.183 MODULE libelf LIBRARY elf HEADER gelf.h
              SYMBOL gelf_getchdr DEBIAN libelf-dev)
tacho_library(ZSTD libzstd SINCE 1.4 MODULE libzstd LIBRARY zstd HEADER zstd.h
              SYMBOL ZSTD_compressStream2 DEBIAN libzstd-dev)
tacho_library(ZLIB zlib MODULE zlib LIBRARY z HEADER zlib.h SYMBOL inflateReset DEBIAN zlib1g-dev)
tacho_library(LZMA liblzma MODULE liblzma LIBRARY lzma HEADER lzma.h SYMBOL lzma_crc64
              DEBIAN liblzma-dev)
tacho_library(IBERTY libiberty LIBRARY iberty HEADER libiberty/demangle.h
              SYMBOL rust_demangle_callback DEBIAN libiberty-dev)

get_property(faults GLOBAL PROPERTY TACHO_FAULTS)
if(faults)
  message(FATAL_ERROR "tacho cannot be built:${faults}")
endif()

get_property(table GLOBAL PROPERTY TACHO_LIBRARY_TABLE)
if(TACHO_STATIC)
  string(APPEND table "#define TACHO_STATIC\n")
endif()
file(CONFIGURE OUTPUT generated/libraries.h CONTENT "@table@" @ONLY)
target_include_directories(tacho_libraries INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(tacho_libraries INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})

check_c_source_compiles("#include <linux/perf_event.h>
int main(void) { return PERF_BR_EXTEND_ABI + PERF_FORMAT_LOST + PERF_SAMPLE_BRANCH_PRIV_SAVE; }"
                        TACHO_HEADERS_ARE_RECENT)
if(NOT TACHO_HEADERS_ARE_RECENT)
  check_c_source_compiles("#include <linux/perf_event.h>
int main(void) { return PERF_RECORD_TEXT_POKE; }" TACHO_HEADERS_WILL_DO)
  if(NOT TACHO_HEADERS_WILL_DO)
    unset(TACHO_HEADERS_ARE_RECENT CACHE)
    unset(TACHO_HEADERS_WILL_DO CACHE)
    message(FATAL_ERROR "tacho cannot be built: Linux's headers are missing or too old. "
                        "Install those of 5.10 or later (Debian: linux-libc-dev).")
  endif()
  target_include_directories(tacho_libraries SYSTEM INTERFACE ${PROJECT_SOURCE_DIR}/cmake/old-headers)
endif()

# The C files below a directory, less those that the libraries at hand rule out.
function(tacho_sources directory out)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${directory}/*.c)
  get_property(unused GLOBAL PROPERTY TACHO_UNUSED_SOURCES)
  list(REMOVE_ITEM sources ${unused})
  set(${out} ${sources} PARENT_SCOPE)
endfunction()
