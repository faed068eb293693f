moonbox_library(pcre2 PACKAGES libpcre2-8)
find_library(pcre2_static NAMES libpcre2-8.a HINTS ${pcre2_LIBDIR} REQUIRED) # the guest is static

moonbox_part(search core/search protocol)
target_include_directories(search PRIVATE ${pcre2_INCLUDE_DIRS})
target_link_libraries(moonbox-guest PRIVATE search "${pcre2_static}")

# The same search on the host, for sandboxes that have no guest.
moonbox_extension(search core/search/host search pcre2)
