# Objects, not an archive: nothing refers to a utility but the table that the linker gathers.
file(GLOB_RECURSE utility_sources CONFIGURE_DEPENDS core/utilities/*.c core/shell/*.c core/regex/*.c)
add_library(utility_objects OBJECT ${utility_sources})
target_include_directories(utility_objects PRIVATE ${pcre2_INCLUDE_DIRS})
target_link_libraries(utility_objects PUBLIC search base "${pcre2_static}" md m)
