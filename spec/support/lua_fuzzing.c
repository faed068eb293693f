#include "lua_fuzzing.h"

#include "runtime/modules.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t counters[1 << 14];

static void count_line(lua_State *L, lua_Debug *event) {
    lua_getinfo(L, "S", event);
    counters[(event->srclen * 1021 + (size_t)event->currentline) % sizeof counters]++;
}

static void require_success(lua_State *L, int status) {
    if (status != LUA_OK) {
        fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
        abort();
    }
}

static lua_State *load(struct lua_target target) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    setenv("MOONBOX_DEBUG", "1", 1); // for line numbers
    modules_install(L);
    luaL_newmetatable(L, "moonbox.Error");
    if (target.extension) {
        luaL_requiref(L, target.extension, target.open, 0);
    }
    require_success(L, luaL_loadfile(L, target.script));
    require_success(L, lua_pcall(L, 0, 1, 0));
    lua_sethook(L, count_line, LUA_MASKLINE, 0);
    return L;
}

int lua_fuzzing_feed(struct lua_target target, const uint8_t *data, size_t size) {
    static lua_State *L;
    L = L ? L : load(target);
    lua_pushvalue(L, -1);
    lua_pushlstring(L, (const char *)data, size);
    require_success(L, lua_pcall(L, 1, 0, 0));
    return 0;
}
