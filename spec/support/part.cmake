add_executable(fault spec/support/fault.c)
target_link_libraries(fault PRIVATE base seccomp)

add_executable(utilities spec/support/utilities.c)
target_link_libraries(utilities PRIVATE utility_objects)
