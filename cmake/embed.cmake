# Every Lua module becomes bytecode in the program, and every `luaopen_moonbox_*` a C module.
file(GLOB_RECURSE module_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     lua/moonbox/*.lua providers/*.lua core/*.c providers/*.c)
set(embedded_modules "${PROJECT_BINARY_DIR}/generated/embedded_modules.c")
add_custom_command(
  OUTPUT "${embedded_modules}"
  COMMAND "${LUA_EXECUTABLE}" cmake/embed.lua "${embedded_modules}" ${module_sources}
  DEPENDS cmake/embed.lua ${module_sources}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  VERBATIM)
