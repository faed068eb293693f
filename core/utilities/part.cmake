# Objects, not an archive: nothing refers to a utility but the table that the linker gathers.
file(GLOB_RECURSE utility_sources CONFIGURE_DEPENDS core/utilities/*.c core/shell/*.c core/regex/*.c)
add_library(utility_objects OBJECT ${utility_sources})
target_include_directories(utility_objects PRIVATE ${pcre2_INCLUDE_DIRS})
target_link_libraries(utility_objects PUBLIC search base "${pcre2_static}" md m)

# Static archives bring only the formats that tar names. Distributions have none of libjq.
foreach(library libarchive.a libz.a libbz2.a liblzma.a jq)
  find_library(utilities_${library} ${library} REQUIRED)
  target_link_libraries(utility_objects PUBLIC "${utilities_${library}}")
endforeach()
set_source_files_properties(core/utilities/utility.c PROPERTIES
                            COMPILE_DEFINITIONS MOONBOX_VERSION="${PROJECT_VERSION}")
