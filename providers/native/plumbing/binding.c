// moonbox.extension.plumbing
#include "runtime/binding.h"

#include "divert/divert.h"
#include "native/plumbing/plumbing.h"
#include "runtime/child.h"
#include "runtime/stream.h"

#include <sched.h>
#include <unistd.h>

static int attach_inside(void *diversion, struct error *error) {
    return diversion_open(diversion, error);
}

static void set_stream(lua_State *L, const char *key, int fd) {
    stream_push(L)->fd = fd;
    lua_setfield(L, -2, key);
}

static void add_sockets(lua_State *L, const struct gateway_sockets *sockets) {
    if (sockets->listener >= 0) {
        lua_newtable(L);
        set_stream(L, "listener", sockets->listener);
        set_stream(L, "datagrams", sockets->datagrams);
        set_stream(L, "raw", sockets->raw);
        lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
}

static int l_attach(lua_State *L) {
    struct diversion attachment = DIVERSION_CLOSED;
    struct error error;
    if (run_inside(child_check_pidfd(L, 1), CLONE_NEWNET, attach_inside, &attachment, &error) < 0) {
        diversion_close(&attachment);
        return failure_raise_error(L, &error);
    }
    lua_newtable(L);
    add_sockets(L, &attachment.ipv4);
    add_sockets(L, &attachment.ipv6);
    set_stream(L, "netfilter", attachment.netfilter);
    return 1;
}

static int connect_inside(void *port, struct error *error) {
    return sockets_connect(*(const uint16_t *)port, error);
}

static int l_connect(lua_State *L) {
    int pidfd = child_check_pidfd(L, 1);
    uint16_t port = (uint16_t)luaL_checkinteger(L, 2);
    struct error error;
    struct stream *stream = stream_push(L);
    stream->fd = run_inside(pidfd, CLONE_NEWNET, connect_inside, &port, &error);
    return stream->fd < 0 ? failure_raise_error(L, &error) : 1;
}

static int l_overlay(lua_State *L) {
    int pidfd = child_check_pidfd(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    struct overlay overlay = {.folder = binding_text_field(L, 2, "folder"),
                              .stamp = binding_text_field(L, 2, "stamp"),
                              .is_root = geteuid() == 0};
    luaL_argcheck(L, overlay.folder && overlay.stamp, 2, "lacks its folder or its stamp");
    if ((overlay.addition = binding_text_field(L, 2, "addition"))) {
        overlay.merged = binding_text_field(L, 2, "merged");
        overlay.linked = binding_text_field(L, 2, "linked");
        luaL_argcheck(L, overlay.merged && overlay.linked, 2, "lacks merged or linked");
        lua_getfield(L, 2, "created");
        overlay.created = binding_push_strings(L, -1);
        lua_getfield(L, 2, "extended");
        overlay.extended = binding_push_strings(L, -1);
    }
    lua_getfield(L, 2, "covers");
    overlay.covers = binding_push_strings(L, -1);
    luaL_argcheck(L, lua_getfield(L, 2, "files") == LUA_TTABLE, 2, "lacks files");
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        luaL_argcheck(L, overlay.count < MOST_OVERLAY_FILES, 2, "has too many files");
        struct overlay_file *file = &overlay.files[overlay.count++];
        file->name = binding_check_text(L, -2);
        file->bytes = luaL_checklstring(L, -1, &file->size);
    }
    struct error error;
    return run_inside(pidfd, CLONE_NEWNS, overlay_show, &overlay, &error) < 0
               ? failure_raise_error(L, &error)
               : 0;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"attach", l_attach}, {"connect", l_connect}, {"overlay", l_overlay}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
