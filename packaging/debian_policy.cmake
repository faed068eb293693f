# CPack runs this on the staged files, before it packs them.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

if(CPACK_GENERATOR STREQUAL "DEB")
  set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")
  string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
  file(WRITE "${share}/doc/moonbox/changelog" "moonbox (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
             "  * See CHANGELOG.md.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${now}\n")
  run(gzip -9n "${share}/doc/moonbox/changelog" "${share}/man/man1/moonbox.1")
  file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
  configure_file("${CMAKE_CURRENT_LIST_DIR}/lintian-overrides" "${share}/lintian/overrides/moonbox" COPYONLY)
endif()

run(chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}") # whatever the builder's umask is
