# The filter is compiled here, so that starting a sandbox needs neither libseccomp nor the time.
add_executable(syscall_filter providers/native/generate/syscall_filter.c)
target_include_directories(syscall_filter PRIVATE core)
target_link_libraries(syscall_filter PRIVATE seccomp)

set(generated "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")
add_custom_command(
  OUTPUT "${generated}/syscall_filter.inc"
  COMMAND syscall_filter > "${generated}/syscall_filter.inc"
  DEPENDS syscall_filter)
target_sources(native PRIVATE "${generated}/syscall_filter.inc")
target_include_directories(native PRIVATE "${generated}")
