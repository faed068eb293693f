// What every binding needs: classes, checked arguments and failures.
//
// Raising skips cleanup attributes. Release what you hold first, or give it to a userdata.
#pragma once

#include "base/error.h"

#include <lauxlib.h>
#include <lua.h>

// Pushes a zeroed userdata of the class `name`, whose metatable is made from `methods` on first
// use. A method named "close" also serves as __close and __gc.
void *binding_new(lua_State *L, const char *name, size_t size, int user_values,
                  const luaL_Reg *methods);

// A string argument that the system can take: one with no NUL in it.
const char *binding_check_text(lua_State *L, int index);

// A NULL-terminated array of the strings in the list at `index`. A userdata that is left on the
// stack owns it.
char **binding_push_strings(lua_State *L, int index);

// Fields of the table at `index`. The text is NULL where absent, and lives as long as the table.
const char *binding_text_field(lua_State *L, int index, const char *key);
lua_Integer binding_integer_field(lua_State *L, int index, const char *key, lua_Integer fallback);
int binding_flag_field(lua_State *L, int index, const char *key);

// Set a field of the table on top of the stack. A NULL text leaves it absent.
void binding_set_text(lua_State *L, const char *key, const char *text);
void binding_set_integer(lua_State *L, const char *key, lua_Integer value);
void binding_set_flag(lua_State *L, const char *key, int flag);

// Push or raise a failure as `moonbox.errors` makes them. The format is lua_pushfstring's.
void failure_push(lua_State *L, const char *code, const char *message, const char *reason);
void failure_push_error(lua_State *L, const struct error *error);
int failure_raise(lua_State *L, const char *code, const char *format, ...);
int failure_raise_error(lua_State *L, const struct error *error);
__attribute__((format(printf, 2, 3))) int failure_raise_errno(lua_State *L, const char *format,
                                                              ...);
