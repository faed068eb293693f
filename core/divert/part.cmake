moonbox_library(mnl PACKAGES libmnl)
moonbox_library(nftnl PACKAGES libnftnl)
add_executable(divert_batches core/divert/generate/batches.c)
target_include_directories(divert_batches PRIVATE core)
target_link_libraries(divert_batches PRIVATE nftnl mnl)
add_custom_command(OUTPUT "${generated}/divert_batches.inc"
                   COMMAND divert_batches > "${generated}/divert_batches.inc" DEPENDS divert_batches)

moonbox_part(divert core/divert base)
target_sources(divert PRIVATE "${generated}/divert_batches.inc")
target_include_directories(divert PRIVATE "${generated}")
