// moonbox.extension.base64
#include <lauxlib.h>
#include <nettle/base64.h>

static int encode(lua_State *L, void (*choose_alphabet)(struct base64_encode_ctx *)) {
    size_t size;
    const uint8_t *bytes = (const uint8_t *)luaL_checklstring(L, 1, &size);
    luaL_Buffer text;
    char *room = luaL_buffinitsize(L, &text, BASE64_ENCODE_RAW_LENGTH(size));
    struct base64_encode_ctx encoder;
    choose_alphabet(&encoder);
    size_t length = base64_encode_update(&encoder, room, size, bytes);
    luaL_pushresultsize(&text, length + base64_encode_final(&encoder, room + length));
    return 1;
}

static int decode(lua_State *L, void (*choose_alphabet)(struct base64_decode_ctx *)) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    luaL_Buffer bytes;
    size_t size = BASE64_DECODE_LENGTH(length);
    uint8_t *room = (uint8_t *)luaL_buffinitsize(L, &bytes, size);
    struct base64_decode_ctx decoder;
    choose_alphabet(&decoder);
    if (!base64_decode_update(&decoder, &size, room, length, text)) {
        return 0;
    }
    luaL_pushresultsize(&bytes, size);
    return 1;
}

static int l_encode(lua_State *L) {
    return encode(L, base64_encode_init);
}

static int l_encode_url(lua_State *L) {
    return encode(L, base64url_encode_init);
}

static int l_decode(lua_State *L) {
    return decode(L, base64_decode_init);
}

static int l_decode_url(lua_State *L) {
    return decode(L, base64url_decode_init);
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"encode", l_encode},
                                         {"encodeUrl", l_encode_url},
                                         {"decode", l_decode},
                                         {"decodeUrl", l_decode_url},
                                         {0}};
    luaL_newlib(L, functions);
    return 1;
}
