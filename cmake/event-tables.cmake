# Installs Linux's tables of the vendors' events and metrics, which are data under the GPL.
set(TACHO_EVENT_TABLES fetch CACHE STRING
    "The event tables to install: fetch, none, or a directory that scripts/fetch-linux-events made")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|i.86)$")
  set(tables_architecture x86)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(tables_architecture arm64)
endif()

if(tables_architecture AND TACHO_HAS_JANSSON AND NOT TACHO_EVENT_TABLES STREQUAL none)
  string(CONFIGURE [[
    set(tables "@TACHO_EVENT_TABLES@")
    if(tables STREQUAL fetch)
      execute_process(COMMAND "@PROJECT_SOURCE_DIR@/scripts/fetch-linux-events"
                      OUTPUT_VARIABLE tables OUTPUT_STRIP_TRAILING_WHITESPACE)
    elseif(NOT EXISTS "${tables}/COPYING")
      message(FATAL_ERROR "TACHO_EVENT_TABLES: ${tables} is not from scripts/fetch-linux-events")
    endif()
    if(tables)
      get_filename_component(to "@CMAKE_INSTALL_DATADIR@/tacho/events/linux" ABSOLUTE
                             BASE_DIR "${CMAKE_INSTALL_PREFIX}")
      file(INSTALL "${tables}/@tables_architecture@" "${tables}/COPYING" "${tables}/GPL-2.0"
                   "${tables}/ORIGIN" DESTINATION "${to}" MESSAGE_NEVER)
    else()
      message(WARNING "Linux's event tables could not be fetched, so the vendors' events and "
                      "metrics will need --event-dir. See TACHO_EVENT_TABLES in docs/install.md.")
    endif()
  ]] install_tables @ONLY)
  install(CODE "${install_tables}")
endif()
