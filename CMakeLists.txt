cmake_minimum_required(VERSION 3.22)
project(moonbox VERSION 0.1.0 LANGUAGES C)

option(MOONBOX_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MOONBOX_FUZZ "Build the fuzz targets; needs Clang and MOONBOX_SANITIZE" OFF)
option(MOONBOX_WERROR "Treat warnings as errors" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/flags.cmake)
include(cmake/libraries.cmake)

# The build tree has the layout of an installation, so moonbox finds its parts the same way in both.
set(parts_directory "${CMAKE_INSTALL_LIBEXECDIR}/moonbox")
file(RELATIVE_PATH parts_from_bin "${CMAKE_INSTALL_FULL_BINDIR}"
     "${CMAKE_INSTALL_FULL_LIBEXECDIR}/moonbox")

# A part is a folder: all of its C files make one library.
function(moonbox_part name folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.c")
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC core providers)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

moonbox_part(base core/base)
moonbox_part(protocol core/protocol base)
moonbox_part(runtime core/runtime protocol lua uv cjson md xxhash)
target_compile_definitions(runtime PRIVATE MOONBOX_VERSION="${PROJECT_VERSION}"
                                           MOONBOX_PARTS_FROM_BIN="${parts_from_bin}")
moonbox_part(native providers/native runtime)
include(cmake/syscall_filter.cmake)
include(cmake/embed.cmake)

add_executable(moonbox core/cli/main.c core/cli/lazy_math.c "${embedded_modules}")
# Extensions and Lua's own C modules take Lua, libuv and the runtime from the program that loads
# them, so all of those are linked whole and exported.
target_link_libraries(moonbox PRIVATE native -Wl,--whole-archive runtime protocol base lua uv
                                      -Wl,--no-whole-archive)
set_target_properties(moonbox PROPERTIES ENABLE_EXPORTS ON
                                         RUNTIME_OUTPUT_DIRECTORY "${CMAKE_INSTALL_BINDIR}")

file(GLOB guest_sources CONFIGURE_DEPENDS core/guest/*.c)
add_executable(moonbox-guest ${guest_sources})
target_link_libraries(moonbox-guest PRIVATE protocol)
set_target_properties(moonbox-guest PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${parts_directory}")
if(NOT MOONBOX_SANITIZE) # the sanitizers cannot be linked statically
  target_link_options(moonbox-guest PRIVATE -static-pie)
endif()
# Under root the guest runs as an id that owns nothing, whatever the builder's umask was.
add_custom_command(TARGET moonbox-guest POST_BUILD COMMAND chmod 755 "$<TARGET_FILE:moonbox-guest>")
add_dependencies(moonbox moonbox-guest)

install(TARGETS moonbox)
install(TARGETS moonbox-guest DESTINATION "${parts_directory}")

# An extension is a part that needs heavy libraries. `require "moonbox.extension.NAME"` loads it
# and calls its `moonbox_extension_open`, so no other run pays for them.
function(moonbox_extension name folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.c")
  add_library(extension_${name} MODULE ${sources})
  target_include_directories(extension_${name} PRIVATE
                             $<TARGET_PROPERTY:runtime,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(extension_${name} PRIVATE ${ARGN})
  # Its callbacks and threads may outlive the Lua state that loaded it.
  target_link_options(extension_${name} PRIVATE LINKER:-z,nodelete)
  set_target_properties(extension_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${parts_directory}")
  install(TARGETS extension_${name} DESTINATION "${parts_directory}")
endfunction()

file(GLOB parts CONFIGURE_DEPENDS core/*/part.cmake providers/*/part.cmake spec/*/part.cmake)
foreach(part IN LISTS parts)
  include("${part}")
endforeach()

include(spec/programs.cmake)

if(NOT MOONBOX_SANITIZE)
  include(packaging/install.cmake)
  include(packaging/cpack.cmake)
endif()
