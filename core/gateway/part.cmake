# Debian 12 and Ubuntu 24.04 have llhttp only as the C sources in node-llhttp.
pkg_check_modules(llhttp_library QUIET IMPORTED_TARGET GLOBAL libllhttp)
if(llhttp_library_FOUND)
  add_library(llhttp ALIAS PkgConfig::llhttp_library)
else()
  find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp REQUIRED)
  find_path(LLHTTP_HEADERS llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
  add_library(llhttp STATIC "${LLHTTP_SOURCES}/llhttp.c" "${LLHTTP_SOURCES}/api.c"
                            "${LLHTTP_SOURCES}/http.c")
  target_include_directories(llhttp SYSTEM PUBLIC "${LLHTTP_HEADERS}")
  target_compile_options(llhttp PRIVATE -w -fvisibility=hidden)
endif()

moonbox_library(gateway_nghttp2 PACKAGES libnghttp2)
moonbox_library(gateway_pcre2 PACKAGES libpcre2-8)
moonbox_extension(gateway core/gateway divert llhttp gateway_nghttp2 gateway_pcre2)
# A resolver's thread may still be running when Lua unloads its libraries.
target_link_options(extension_gateway PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)
