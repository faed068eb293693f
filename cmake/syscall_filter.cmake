# The filter is compiled here, so that starting a sandbox needs neither libseccomp nor the time.
add_executable(syscall_filter providers/native/generate/syscall_filter.c)
target_include_directories(syscall_filter PRIVATE core)
target_link_libraries(syscall_filter PRIVATE seccomp)

set(generated "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")
foreach(name syscall set_id owner)
  add_custom_command(
    OUTPUT "${generated}/${name}_filter.inc"
    COMMAND syscall_filter ${name} > "${generated}/${name}_filter.inc"
    DEPENDS syscall_filter)
  target_sources(native PRIVATE "${generated}/${name}_filter.inc")
endforeach()
target_include_directories(native PRIVATE "${generated}")
