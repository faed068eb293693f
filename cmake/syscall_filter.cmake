# Filters are compiled here, so that starting a sandbox needs neither libseccomp nor the time.
set(generated "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")
moonbox_part(filter core/filter seccomp)

# Gives `target` a file NAME_filter.inc for each further argument, as `source` prints it.
function(moonbox_filter target generator source)
  add_executable(${generator} "${source}")
  target_link_libraries(${generator} PRIVATE filter)
  foreach(name IN LISTS ARGN)
    add_custom_command(
      OUTPUT "${generated}/${name}_filter.inc"
      COMMAND ${generator} ${name} > "${generated}/${name}_filter.inc"
      DEPENDS ${generator})
    target_sources(${target} PRIVATE "${generated}/${name}_filter.inc")
  endforeach()
  target_include_directories(${target} PRIVATE "${generated}")
endfunction()

moonbox_filter(native syscall_filter providers/native/generate/syscall_filter.c syscall owner)
moonbox_filter(base set_id_filter core/filter/generate/set_id_filter.c set_id)
