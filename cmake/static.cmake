# Links the command as one file.

# What these archives need, beyond what tacho itself uses.
foreach(need NCURSES:tinfo ZYDIS:Zycore DW:bz2)
  string(REPLACE : ";" need ${need})
  list(GET need 0 id)
  list(GET need 1 name)
  find_library(${name}_LIBRARY ${name})
  if(TACHO_HAS_${id} AND ${name}_LIBRARY)
    target_link_libraries(tacho_libraries INTERFACE ${${name}_LIBRARY})
  endif()
endforeach()

target_sources(tacho PRIVATE packaging/static/glibc.c)
target_link_options(tacho PRIVATE -static LINKER:--wrap=__libc_dlopen_mode
                    LINKER:-Map=${PROJECT_BINARY_DIR}/tacho.map)
set_target_properties(tacho_shared PROPERTIES EXCLUDE_FROM_ALL ON)
