# Embeds the event tables under data/events in the library.
function(tacho_embed_event_tables)
  set(top ${PROJECT_SOURCE_DIR}/data/events)
  file(GLOB_RECURSE tables CONFIGURE_DEPENDS RELATIVE ${top} ${top}/*events ${top}/*unit_masks)
  set(rows "")
  foreach(table ${tables})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${top}/${table})
    file(READ ${top}/${table} content HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" content "${content}")
    string(APPEND rows "{ \"${table}\", \"${content}\" },\n")
  endforeach()
  set(source "#include \"catalog/sources.h\"
const struct tacho_embedded_table tacho_embedded_tables[] = {\n${rows}{ 0 } };\n")
  file(CONFIGURE OUTPUT generated/event_tables.c CONTENT "@source@" @ONLY)
  target_sources(tacho_objects PRIVATE ${PROJECT_BINARY_DIR}/generated/event_tables.c)
endfunction()

tacho_embed_event_tables()
