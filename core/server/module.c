// moonbox.extension.server: the HTTP listener, and the encodings of the API that it carries.
#include "server/listener.h"

#include <lauxlib.h>
#include <nettle/base64.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>

static int l_sha256_base64(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    uint8_t digest[SHA256_DIGEST_SIZE];
    char text[BASE64_ENCODE_RAW_LENGTH(sizeof digest)];
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, size, (const uint8_t *)bytes);
    sha256_digest(&hash, sizeof digest, digest);
    base64_encode_raw(text, sizeof digest, digest);
    lua_pushlstring(L, text, sizeof text - 1); // less its one byte of padding
    return 1;
}

// Takes as long wherever the two differ.
static int l_is_same_secret(lua_State *L) {
    size_t size, given_size;
    const char *secret = luaL_checklstring(L, 1, &size);
    const char *given = luaL_optlstring(L, 2, "", &given_size);
    lua_pushboolean(L, size == given_size && memeql_sec(secret, given, size));
    return 1;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"listen", listener_open},
                                         {"sha256Base64", l_sha256_base64},
                                         {"isSameSecret", l_is_same_secret},
                                         {0}};
    luaL_newlib(L, functions);
    return 1;
}
