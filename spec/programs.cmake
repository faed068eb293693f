# Tests in C: unit tests (spec/unit/**/NAME_test.c) and fuzz targets (spec/fuzz/NAME.c). Each links
# `base`, and names what else it needs in comments:
#
#   // sources: core/a/b.c core/a/c.c
#   // libraries: protocol cjson
function(moonbox_test_program target kind source)
  foreach(key sources libraries)
    file(STRINGS "${source}" ${key} REGEX "^// ${key}: ")
    string(REPLACE "// ${key}: " "" ${key} "${${key}}")
    string(REPLACE " " ";" ${key} "${${key}}")
  endforeach()
  if(kind STREQUAL "fuzzers" AND NOT MOONBOX_FUZZ)
    add_library(${target} OBJECT EXCLUDE_FROM_ALL "${source}") # to be compiled and linted
  else()
    add_executable(${target} EXCLUDE_FROM_ALL "${source}" ${sources})
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${kind})
  endif()
  target_link_libraries(${target} PRIVATE base ${libraries})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  add_dependencies(${kind} ${target})
endfunction()

add_custom_target(unit_tests)
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS spec/unit/*_test.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name "${source}" NAME_WE)
  moonbox_test_program(${name} unit_tests "${source}")
endforeach()

add_custom_target(fuzzers)
file(GLOB fuzz_sources CONFIGURE_DEPENDS spec/fuzz/*.c)
foreach(source IN LISTS fuzz_sources)
  get_filename_component(name "${source}" NAME_WE)
  moonbox_test_program(fuzz_${name} fuzzers "${source}")
  if(MOONBOX_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()

add_executable(supervise spec/support/supervise.c)
target_link_libraries(supervise PRIVATE base)
