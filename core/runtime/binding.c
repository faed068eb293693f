#include "runtime/binding.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void *binding_new(lua_State *L, const char *name, size_t size, int user_values,
                  const luaL_Reg *methods) {
    void *object = memset(lua_newuserdatauv(L, size, user_values), 0, size);
    if (luaL_newmetatable(L, name)) {
        luaL_setfuncs(L, methods, 0);
        lua_pushvalue(L, -1);
        lua_setfield(L, -2, "__index");
        if (lua_getfield(L, -1, "close") != LUA_TNIL) {
            lua_pushvalue(L, -1);
            lua_setfield(L, -3, "__close");
            lua_pushvalue(L, -1);
            lua_setfield(L, -3, "__gc");
        }
        lua_pop(L, 1);
    }
    lua_setmetatable(L, -2);
    return object;
}

const char *binding_check_text(lua_State *L, int index) {
    size_t size;
    const char *text = luaL_checklstring(L, index, &size);
    if (strlen(text) != size) {
        failure_raise(L, "invalid_options", "a NUL byte is not allowed after \"%s\"", text);
    }
    return text;
}

char **binding_push_strings(lua_State *L, int index) {
    index = lua_absindex(L, index);
    luaL_checktype(L, index, LUA_TTABLE);
    size_t count = lua_rawlen(L, index);
    const char **strings = lua_newuserdatauv(L, (count + 1) * sizeof *strings, 0);
    for (size_t i = 0; i < count; i++) {
        if (lua_rawgeti(L, index, (lua_Integer)i + 1) != LUA_TSTRING) {
            failure_raise(L, "invalid_options", "item %d of the list is no string", (int)i + 1);
        }
        strings[i] = binding_check_text(L, -1);
        lua_pop(L, 1);
    }
    strings[count] = NULL;
    return (char **)strings;
}

const char *binding_text_field(lua_State *L, int index, const char *key) {
    int type = lua_getfield(L, index, key);
    if (type != LUA_TNIL && type != LUA_TSTRING) {
        failure_raise(L, "invalid_options", "%s must be a string", key);
    }
    const char *text = type == LUA_TNIL ? NULL : binding_check_text(L, -1);
    lua_pop(L, 1);
    return text;
}

lua_Integer binding_integer_field(lua_State *L, int index, const char *key, lua_Integer fallback) {
    int whole = 1;
    lua_Integer value =
        lua_getfield(L, index, key) == LUA_TNIL ? fallback : lua_tointegerx(L, -1, &whole);
    if (!whole) {
        failure_raise(L, "invalid_options", "%s must be a whole number", key);
    }
    lua_pop(L, 1);
    return value;
}

int binding_flag_field(lua_State *L, int index, const char *key) {
    lua_getfield(L, index, key);
    int flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}

void binding_set_text(lua_State *L, const char *key, const char *text) {
    lua_pushstring(L, text);
    lua_setfield(L, -2, key);
}

void binding_set_integer(lua_State *L, const char *key, lua_Integer value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

void binding_set_flag(lua_State *L, const char *key, int flag) {
    lua_pushboolean(L, flag);
    lua_setfield(L, -2, key);
}

void failure_push(lua_State *L, const char *code, const char *message, const char *reason) {
    lua_createtable(L, 0, 3);
    binding_set_text(L, "code", code);
    binding_set_text(L, "message", message);
    binding_set_text(L, "reason", reason);
    luaL_setmetatable(L, "moonbox.Error");
}

void failure_push_error(lua_State *L, const struct error *error) {
    char text[ERROR_TEXT_SIZE];
    failure_push(L, error_code(error), error_text(error, text), error_reason(error));
}

int failure_raise(lua_State *L, const char *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    failure_push(L, code, message, NULL);
    return lua_error(L);
}

int failure_raise_error(lua_State *L, const struct error *error) {
    failure_push_error(L, error);
    return lua_error(L);
}

int failure_raise_errno(lua_State *L, const char *format, ...) {
    struct error error = {.number = errno};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.what, sizeof error.what, format, arguments);
    va_end(arguments);
    return failure_raise_error(L, &error);
}
