// Facts about this process, and small tools that Lua lacks.
#include "base/clock.h"
#include "runtime/binding.h"

#include <limits.h>
#include <sha2.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static int l_environment(lua_State *L) {
    lua_newtable(L);
    for (char **variable = environ; *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (equals && equals != *variable) {
            lua_pushlstring(L, *variable, (size_t)(equals - *variable));
            lua_pushstring(L, equals + 1);
            lua_rawset(L, -3);
        }
    }
    return 1;
}

static int l_ids(lua_State *L) {
    lua_pushinteger(L, geteuid());
    lua_pushinteger(L, getegid());
    return 2;
}

static int l_executable(lua_State *L) {
    char path[PATH_MAX];
    ssize_t size = readlink("/proc/self/exe", path, sizeof path);
    if (size < 0) {
        return failure_raise_errno(L, "cannot find moonbox itself through /proc/self/exe");
    }
    // After an upgrade the kernel adds this to the path, where the new program now is.
    static const char gone[] = " (deleted)";
    ssize_t stem = size - (ssize_t)strlen(gone);
    if (stem > 0 && memcmp(path + stem, gone, strlen(gone)) == 0) {
        size = stem;
    }
    lua_pushlstring(L, path, (size_t)size);
    return 1;
}

static int l_cwd(lua_State *L) {
    char path[PATH_MAX];
    if (!getcwd(path, sizeof path)) {
        return failure_raise_errno(L, "cannot find the working directory");
    }
    lua_pushstring(L, path);
    return 1;
}

static int l_time(lua_State *L) {
    lua_pushinteger(L, clock_ms(CLOCK_REALTIME));
    return 1;
}

static int l_random_hex(lua_State *L) {
    uint8_t bytes[64];
    char digits[sizeof bytes];
    size_t count = (size_t)luaL_checkinteger(L, 1);
    if (count > sizeof bytes) {
        return luaL_argerror(L, 1, "is over 64");
    }
    if (getrandom(bytes, count, 0) < 0) {
        return failure_raise_errno(L, "cannot get random numbers");
    }
    for (size_t i = 0; i < count; i++) {
        digits[i] = "0123456789abcdef"[bytes[i] % 16];
    }
    lua_pushlstring(L, digits, count);
    return 1;
}

static int l_sha256(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    char digits[SHA256_DIGEST_STRING_LENGTH];
    lua_pushstring(L, SHA256Data((const uint8_t *)bytes, size, digits));
    return 1;
}

static int return_results(lua_State *L, int status, lua_KContext unused) {
    (void)status, (void)unused;
    return lua_gettop(L);
}

static int call_upvalue(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, return_results);
    return lua_gettop(L);
}

// `return f(...)` drops the caller's frame for a Lua function but not for a C one. So behind this
// wrapper an error can still name the caller's file and line.
static int l_keep_caller(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    lua_pushcclosure(L, call_upvalue, 1);
    return 1;
}

int luaopen_moonbox_core_system(lua_State *L) {
    static const luaL_Reg functions[] = {{"environment", l_environment},
                                         {"ids", l_ids},
                                         {"executable", l_executable},
                                         {"cwd", l_cwd},
                                         {"time", l_time},
                                         {"randomHex", l_random_hex},
                                         {"sha256", l_sha256},
                                         {"keepCaller", l_keep_caller},
                                         {0}};
    luaL_newlib(L, functions);
    lua_pushliteral(L, MOONBOX_VERSION);
    lua_setfield(L, -2, "version");
    lua_pushliteral(L, MOONBOX_PARTS_FROM_BIN);
    lua_setfield(L, -2, "partsFromBin");
    return 1;
}
