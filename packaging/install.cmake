# What is installed beside the programs.
set(data_directory "${CMAKE_INSTALL_DATADIR}/moonbox")

# Installs what the new moonbox prints for these arguments. No plugin of the builder's gets into it.
function(moonbox_install_output file destination)
  cmake_parse_arguments(PARSE_ARGV 2 output "" "" "ARGUMENTS;DEPENDS")
  set(path "${PROJECT_BINARY_DIR}/generated/${file}")
  add_custom_command(OUTPUT "${path}"
                     COMMAND env -u MOONBOX_PLUGIN_PATH -u XDG_CONFIG_HOME -u HOME
                             ${CMAKE_CROSSCOMPILING_EMULATOR} "$<TARGET_FILE:moonbox>"
                             ${output_ARGUMENTS} > "${path}"
                     DEPENDS moonbox ${output_DEPENDS} WORKING_DIRECTORY "${PROJECT_BINARY_DIR}")
  add_custom_target("generate_${file}" ALL DEPENDS "${path}")
  install(FILES "${path}" DESTINATION "${destination}")
endfunction()

string(TIMESTAMP today "%Y-%m-%d" UTC)
set(man_script "${CMAKE_CURRENT_LIST_DIR}/man.lua")
moonbox_install_output(moonbox.1 "${CMAKE_INSTALL_MANDIR}/man1"
                       ARGUMENTS script "${man_script}" ${today} DEPENDS "${man_script}")
moonbox_install_output(moonbox.bash "${CMAKE_INSTALL_DATADIR}/bash-completion/completions"
                       ARGUMENTS completion bash)
moonbox_install_output(_moonbox "${CMAKE_INSTALL_DATADIR}/zsh/site-functions" ARGUMENTS completion zsh)
moonbox_install_output(moonbox.fish "${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d"
                       ARGUMENTS completion fish)

# The annotated sources are the type definitions. Only editors read this copy.
install(DIRECTORY lua DESTINATION "${data_directory}")
install(FILES packaging/apparmor DESTINATION "${data_directory}/apparmor" RENAME moonbox)

install(FILES README.md CHANGELOG.md LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(DIRECTORY docs examples DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(PROGRAMS examples/kubernetes/gather DESTINATION "${CMAKE_INSTALL_DOCDIR}/examples/kubernetes")
file(READ LICENSE licence)
configure_file(packaging/copyright.in generated/copyright @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/generated/copyright" DESTINATION "${CMAKE_INSTALL_DOCDIR}")

# Otherwise `sudo cmake --install` makes it, and the owner of the build can install and pack no more.
file(TOUCH "${PROJECT_BINARY_DIR}/install_manifest.txt")
