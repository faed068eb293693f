// The modules that are part of the program. cmake/embed.lua writes these tables.
#pragma once

#include <lauxlib.h>
#include <stdint.h>

struct bytecode {
    uint32_t offset;
    uint32_t size;
};

// Offsets into `embedded_bytes` stand for pointers, which the loader would relocate at each start.
struct module {
    uint32_t name;
    struct bytecode stripped;
    struct bytecode with_lines; // slower to load, so only MOONBOX_DEBUG=1 uses it
};

extern const char embedded_bytes[];
extern const struct module embedded_modules[]; // sorted by name
extern const size_t embedded_module_count;
extern const luaL_Reg embedded_c_modules[];

// Makes `require` find them, ahead of anything on disk.
void modules_install(lua_State *L);
