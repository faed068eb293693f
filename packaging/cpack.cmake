# The .deb and the tarball, which scripts/package makes.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME "moonbox-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "The moonbox authors <moonbox@packages.invalid>" CACHE STRING
    "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sandboxes for agents' commands and untrusted code")
set(CPACK_PACKAGE_DESCRIPTION
"moonbox runs commands in durable, isolated sandboxes that start in
milliseconds, under a network policy and with secrets that stay outside. It
needs no root, daemon or cloud account. A Lua file describes the sandbox, and
also runs on Docker, Kubernetes or a hosted service.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/debian_policy.cmake")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git, uidmap")

include(CPack)
