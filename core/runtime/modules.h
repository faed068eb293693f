// The modules that are part of the program. cmake/embed.lua writes the table, sorted by name.
#pragma once

#include <lua.h>

struct module {
    const char *name;
    lua_CFunction open; // for a C module
    const unsigned char *bytecode;
    size_t size;
};

extern const struct module embedded_modules[];
extern const size_t embedded_module_count;

// Makes `require` find them, ahead of anything on disk.
void modules_install(lua_State *L);
