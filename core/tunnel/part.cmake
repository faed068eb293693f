moonbox_part(tunnel core/tunnel protocol divert)
target_link_libraries(moonbox-guest PRIVATE tunnel)
moonbox_extension(tunnel core/tunnel/host tunnel)
