# A user's project: builds the examples in EXAMPLES, with tacho installed or fetched from TACHO_GIT.
cmake_minimum_required(VERSION 3.22)
project(user C)

if(TACHO_GIT)
  include(FetchContent)
  FetchContent_Declare(tacho GIT_REPOSITORY ${TACHO_GIT} GIT_TAG HEAD)
  FetchContent_MakeAvailable(tacho)
else()
  find_package(tacho 0.1 REQUIRED)
endif()

file(GLOB sources ${EXAMPLES}/*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tacho::tacho)
endforeach()
