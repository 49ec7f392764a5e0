# Embeds what `tacho version --licenses` prints.
set(TACHO_NOTICES ${PROJECT_SOURCE_DIR}/NOTICE CACHE FILEPATH "The notices of what is linked in")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
             ${PROJECT_SOURCE_DIR}/LICENSE ${TACHO_NOTICES})
file(READ ${PROJECT_SOURCE_DIR}/LICENSE licence HEX)
file(READ ${TACHO_NOTICES} notices HEX)
string(REGEX REPLACE "(..)" "0x\\1," notices "0a${licence}0a${notices}")
file(CONFIGURE OUTPUT generated/notices.inc CONTENT "@notices@" @ONLY)
