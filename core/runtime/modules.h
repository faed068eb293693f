// The modules that are part of the program. cmake/embed.lua writes the table, sorted by name.
#pragma once

#include <lua.h>

struct bytecode {
    const unsigned char *bytes;
    size_t size;
};

struct module {
    const char *name;
    lua_CFunction open; // for a C module
    struct bytecode stripped;
    struct bytecode with_lines; // slower to load, so only MOONBOX_DEBUG=1 uses it
};

extern const struct module embedded_modules[];
extern const size_t embedded_module_count;

// Makes `require` find them, ahead of anything on disk.
void modules_install(lua_State *L);
