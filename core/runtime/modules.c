#include "runtime/modules.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool debugging;

static const char *name_of(const struct module *module) {
    return embedded_bytes + module->name;
}

static int by_name(const void *name, const void *module) {
    return strcmp(name, name_of(module));
}

static int search_c_modules(lua_State *L, const char *name) {
    for (const luaL_Reg *module = embedded_c_modules; module->name; module++) {
        if (strcmp(module->name, name) == 0) {
            lua_pushcfunction(L, module->func);
            return 1;
        }
    }
    return 0;
}

static int search(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const struct module *module =
        bsearch(name, embedded_modules, embedded_module_count, sizeof *module, by_name);
    if (!module) {
        return search_c_modules(L, name);
    }
    struct bytecode code = debugging ? module->with_lines : module->stripped;
    int status = luaL_loadbufferx(L, embedded_bytes + code.offset, code.size, name, "b");
    return status == LUA_OK ? 1 : lua_error(L);
}

static void add_if_under(lua_State *L, const char *name, const char *prefix) {
    size_t size = strlen(prefix);
    if (strncmp(name, prefix, size) == 0 && !strchr(name + size, '.')) {
        lua_pushstring(L, name + size);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
}

static int l_list(lua_State *L) {
    const char *prefix = luaL_checkstring(L, 1);
    lua_newtable(L);
    for (size_t i = 0; i < embedded_module_count; i++) {
        add_if_under(L, name_of(&embedded_modules[i]), prefix);
    }
    for (const luaL_Reg *module = embedded_c_modules; module->name; module++) {
        add_if_under(L, module->name, prefix);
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
