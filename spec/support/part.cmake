add_executable(fault spec/support/fault.c)
target_link_libraries(fault PRIVATE base seccomp)
