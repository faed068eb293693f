option(MOONBOX_STATIC_LIBRARIES
       "Link libraries statically where an archive exists; each shared one slows every start" ON)

find_package(PkgConfig REQUIRED)
find_program(LUA_EXECUTABLE NAMES lua5.4 lua54 lua REQUIRED)

# Defines the target `name` from a pkg-config package. ARCHIVES are the names of its static form.
function(moonbox_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "PACKAGES;ARCHIVES")
  pkg_search_module(${name} REQUIRED ${library_PACKAGES})
  add_library(${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${name} INTERFACE ${${name}_INCLUDE_DIRS})
  if(MOONBOX_STATIC_LIBRARIES AND library_ARCHIVES)
    find_library(${name}_archive NAMES ${library_ARCHIVES} HINTS ${${name}_LIBDIR})
  endif()
  if(MOONBOX_STATIC_LIBRARIES AND ${name}_archive)
    target_link_libraries(${name} INTERFACE "${${name}_archive}" m)
  else()
    target_link_libraries(${name} INTERFACE ${${name}_LINK_LIBRARIES} m)
  endif()
endfunction()

moonbox_library(lua PACKAGES lua5.4 lua54 lua>=5.4 ARCHIVES liblua5.4.a)
moonbox_library(uv PACKAGES libuv ARCHIVES libuv_a.a libuv.a)
moonbox_library(cjson PACKAGES libcjson ARCHIVES libcjson.a)
moonbox_library(md PACKAGES libmd ARCHIVES libmd.a)
moonbox_library(xxhash PACKAGES libxxhash ARCHIVES libxxhash.a)
moonbox_library(seccomp PACKAGES libseccomp)
