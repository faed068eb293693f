#include "runtime/modules.h"

#include <lauxlib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool debugging;

static int by_name(const void *name, const void *module) {
    return strcmp(name, ((const struct module *)module)->name);
}

static int search(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const struct module *module =
        bsearch(name, embedded_modules, embedded_module_count, sizeof *module, by_name);
    if (!module) {
        return 0;
    }
    if (module->open) {
        lua_pushcfunction(L, module->open);
        return 1;
    }
    struct bytecode code = debugging ? module->with_lines : module->stripped;
    return luaL_loadbufferx(L, (const char *)code.bytes, code.size, name, "b") == LUA_OK
               ? 1
               : lua_error(L);
}

static int l_list(lua_State *L) {
    size_t size;
    const char *prefix = luaL_checklstring(L, 1, &size);
    lua_newtable(L);
    for (size_t i = 0; i < embedded_module_count; i++) {
        const char *name = embedded_modules[i].name;
        if (strncmp(name, prefix, size) == 0 && !strchr(name + size, '.')) {
            lua_pushstring(L, name + size);
            lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
        }
    }
    return 1;
}

int luaopen_moonbox_core_modules(lua_State *L) {
    static const luaL_Reg functions[] = {{"list", l_list}, {0}};
    luaL_newlib(L, functions);
    return 1;
}

void modules_install(lua_State *L) {
    const char *setting = getenv("MOONBOX_DEBUG");
    debugging = setting && strcmp(setting, "1") == 0;
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    for (lua_Integer i = (lua_Integer)lua_rawlen(L, -1); i > 1; i--) {
        lua_rawgeti(L, -1, i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushcfunction(L, search);
    lua_rawseti(L, -2, 2); // after package.preload
    lua_pop(L, 2);
}
