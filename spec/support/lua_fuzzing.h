// Fuzzes what is called from Lua. The script returns a function that takes each input, and fails by
// raising. The lines of Lua that an input reaches guide the fuzzer as those of C do.
#pragma once

#include <lua.h>
#include <stdint.h>

struct lua_target {
    const char *script;
    const char *extension; // the name for `open`, if the target has one linked in
    lua_CFunction open;
};

int lua_fuzzing_feed(struct lua_target target, const uint8_t *data, size_t size);

int moonbox_extension_open(lua_State *L);
