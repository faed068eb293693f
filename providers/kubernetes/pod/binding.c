// moonbox.extension.pod
#include "runtime/binding.h"

#include "divert/divert.h"
#include "kubernetes/pod/pod.h"
#include "runtime/stream.h"

#include <nftables/libnftables.h>

static void set_stream(lua_State *L, const char *key, int fd) {
    stream_push(L)->fd = fd;
    lua_setfield(L, -2, key);
}

static int l_catch(lua_State *L) {
    static const char *const names[] = {"ipv4", "ipv6", NULL};
    int family = luaL_checkoption(L, 1, NULL, names) == 0 ? AF_INET : AF_INET6;
    struct gateway_sockets sockets = {-1, -1, -1};
    struct error error;
    if (diversion_route_marked(family, &error) < 0 || sockets_open(family, &sockets, &error) < 0) {
        return failure_raise_error(L, &error);
    }
    lua_newtable(L);
    set_stream(L, "listener", sockets.listener);
    set_stream(L, "datagrams", sockets.datagrams);
    set_stream(L, "raw", sockets.raw);
    return 1;
}

static int l_load_rules(lua_State *L) {
    const char *rules = binding_check_text(L, 1);
    struct nft_ctx *context = nft_ctx_new(NFT_CTX_DEFAULT);
    if (!context || nft_ctx_buffer_error(context) != 0) {
        return luaL_error(L, "not enough memory");
    }
    struct error error;
    int result = nft_run_cmd_from_buffer(context, rules);
    const char *words = nft_ctx_get_error_buffer(context);
    error_set(&error, 0, "cannot load the pod's nftables rules: %.*s", (int)strcspn(words, "\n"),
              words);
    nft_ctx_free(context);
    return result == 0 ? 0 : failure_raise_error(L, &error);
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"catch", l_catch}, {"loadRules", l_load_rules}, {"resolve", l_resolve}, {0}};
    luaL_newlib(L, functions);
    binding_set_integer(L, "DIVERTED_MARK", DIVERTED_MARK);
    return 1;
}
