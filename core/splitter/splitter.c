// moonbox.extension.splitter: cuts a byte stream into lines or into Connect's envelopes, however
// its chunks fall.
#include "base/buffer.h"
#include "runtime/binding.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define SPLITTER_CLASS "moonbox.Splitter"

enum { FLAGS_SIZE = 1, ENVELOPE_HEAD_SIZE = FLAGS_SIZE + sizeof(uint32_t) };

struct splitter {
    struct buffer held;
    size_t searched; // no line ends within this many bytes, so a long line is searched once
    size_t largest;
};

static void check_size(lua_State *L, const struct splitter *splitter, size_t size) {
    if (size > splitter->largest) {
        failure_raise(L, "io_failed", "a message of the stream is over the limit of %I bytes",
                      (lua_Integer)splitter->largest);
    }
}

static void consume(struct splitter *splitter, size_t size) {
    buffer_consume(&splitter->held, size);
    splitter->searched = 0;
}

static int l_add(lua_State *L) {
    struct splitter *splitter = luaL_checkudata(L, 1, SPLITTER_CLASS);
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    buffer_append(&splitter->held, bytes, size);
    return 0;
}

static int l_line(lua_State *L) {
    struct splitter *splitter = luaL_checkudata(L, 1, SPLITTER_CLASS);
    const char *start = buffer_data(&splitter->held);
    size_t held = buffer_size(&splitter->held);
    if (held == splitter->searched) {
        return 0;
    }
    const char *end = memchr(start + splitter->searched, '\n', held - splitter->searched);
    size_t size = end ? (size_t)(end - start) : held;
    check_size(L, splitter, size);
    if (!end) {
        splitter->searched = held;
        return 0;
    }
    lua_pushlstring(L, start, size > 0 && end[-1] == '\r' ? size - 1 : size);
    consume(splitter, size + 1);
    return 1;
}

static int l_envelope(lua_State *L) {
    struct splitter *splitter = luaL_checkudata(L, 1, SPLITTER_CLASS);
    const char *start = buffer_data(&splitter->held);
    size_t held = buffer_size(&splitter->held);
    if (held < ENVELOPE_HEAD_SIZE) {
        return 0;
    }
    uint32_t written;
    memcpy(&written, start + FLAGS_SIZE, sizeof written);
    size_t size = be32toh(written);
    check_size(L, splitter, size);
    if (held - ENVELOPE_HEAD_SIZE < size) {
        return 0;
    }
    lua_pushlstring(L, start + ENVELOPE_HEAD_SIZE, size);
    lua_pushinteger(L, (uint8_t)start[0]);
    consume(splitter, ENVELOPE_HEAD_SIZE + size);
    return 2;
}

static int l_size(lua_State *L) {
    const struct splitter *splitter = luaL_checkudata(L, 1, SPLITTER_CLASS);
    lua_pushinteger(L, (lua_Integer)buffer_size(&splitter->held));
    return 1;
}

static int l_close(lua_State *L) {
    struct splitter *splitter = luaL_checkudata(L, 1, SPLITTER_CLASS);
    buffer_free(&splitter->held);
    splitter->searched = 0;
    return 0;
}

static int l_new(lua_State *L) {
    static const luaL_Reg methods[] = {{"add", l_add},           {"line", l_line},
                                       {"envelope", l_envelope}, {"size", l_size},
                                       {"close", l_close},       {0}};
    lua_Integer largest = luaL_checkinteger(L, 1);
    luaL_argcheck(L, largest > 0, 1, "must be positive");
    struct splitter *splitter = binding_new(L, SPLITTER_CLASS, sizeof *splitter, 0, methods);
    splitter->largest = (size_t)largest;
    return 1;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"new", l_new}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
