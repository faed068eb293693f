# Has each __wrap_NAME in these sources take the place of the C library's NAME.
function(moonbox_wrap target scope)
  foreach(source IN LISTS ARGN)
    file(STRINGS "${source}" definitions REGEX "^[a-zA-Z].*__wrap_[a-z0-9_]+\\(")
    foreach(definition IN LISTS definitions)
      if(definition MATCHES "__wrap_([a-z0-9_]+)\\(")
        target_link_options(${target} ${scope} "LINKER:--wrap=${CMAKE_MATCH_1}")
      endif()
    endforeach()
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()

# Objects, not an archive: libraries that are linked later need these functions too.
file(GLOB vfs_sources CONFIGURE_DEPENDS core/vfs/*.c)
add_library(vfs OBJECT ${vfs_sources})
target_link_libraries(vfs PUBLIC base)
moonbox_wrap(vfs INTERFACE ${vfs_sources})
