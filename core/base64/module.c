// moonbox.extension.base64
#include <lauxlib.h>
#include <nettle/base64.h>

static int l_encode(lua_State *L) {
    size_t size;
    const uint8_t *bytes = (const uint8_t *)luaL_checklstring(L, 1, &size);
    size_t length = BASE64_ENCODE_RAW_LENGTH(size);
    luaL_Buffer text;
    base64_encode_raw(luaL_buffinitsize(L, &text, length), size, bytes);
    luaL_pushresultsize(&text, length);
    return 1;
}

static int l_decode(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    luaL_Buffer bytes;
    size_t size = BASE64_DECODE_LENGTH(length);
    uint8_t *room = (uint8_t *)luaL_buffinitsize(L, &bytes, size);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    if (!base64_decode_update(&decoder, &size, room, length, text)) {
        return 0;
    }
    luaL_pushresultsize(&bytes, size);
    return 1;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"encode", l_encode}, {"decode", l_decode}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
