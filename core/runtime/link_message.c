#include "runtime/link_message.h"

#include "runtime/binding.h"

#include <string.h>

static const char *const type_names[] = {
#define X(symbol, name) name,
    PROTOCOL_TYPES(X)
#undef X
        NULL};

static const char *const field_names[] = {
#define X(symbol, name, kind) name,
    PROTOCOL_FIELDS(X)
#undef X
        NULL};

enum { FIELD_OVERHEAD = 16 };

enum frame_type link_check_type(lua_State *L, int index) {
    return luaL_checkoption(L, index, NULL, type_names);
}

const char *link_type_name(enum frame_type type) {
    return type_names[type];
}

// Each of these takes the value on top of the stack and returns its size. With no writer it only
// checks the value.
static size_t put_string(lua_State *L, struct frame_writer *writer, enum field field) {
    size_t size;
    const char *bytes = luaL_checklstring(L, -1, &size);
    if (writer) {
        frame_put_bytes(writer, field, bytes, size);
    } else if (field_kind(field) != KIND_BYTES) {
        binding_check_text(L, -1);
    }
    return size + FIELD_OVERHEAD;
}

static size_t put_value(lua_State *L, struct frame_writer *writer, enum field field) {
    enum field_kind kind = field_kind(field);
    if (kind == KIND_INTEGER || kind == KIND_FLAG) {
        lua_Integer value = kind == KIND_FLAG ? lua_toboolean(L, -1) : luaL_checkinteger(L, -1);
        if (writer) {
            frame_put_integer(writer, field, value);
        }
        return FIELD_OVERHEAD;
    }
    if (kind != KIND_LIST) {
        return put_string(L, writer, field);
    }
    luaL_checktype(L, -1, LUA_TTABLE);
    size_t size = 0;
    for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
        size += put_string(L, writer, field);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return size;
}

// The field that the key of a traversal names.
static enum field check_field(lua_State *L) {
    const char *name = luaL_checkstring(L, -2);
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (field_names[field][0] == name[0] && strcmp(field_names[field], name) == 0) {
            return field;
        }
    }
    return luaL_error(L, "the protocol has no field %s", name);
}

static size_t put_fields(lua_State *L, int index, struct frame_writer *writer) {
    size_t size = 0;
    if (!lua_isnoneornil(L, index)) {
        luaL_checktype(L, index, LUA_TTABLE);
        for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
            size += put_value(L, writer, check_field(L));
        }
    }
    return size;
}

void link_encode(lua_State *L, int index, struct buffer *buffer, enum frame_type type,
                 uint32_t channel) {
    if (put_fields(L, index, NULL) > FRAME_MOST_PAYLOAD) {
        failure_raise(L, "invalid_options", "the request is over the limit of %d MiB",
                      FRAME_MOST_PAYLOAD >> 20);
    }
    struct frame_writer writer = frame_begin(buffer, type, channel);
    put_fields(L, index, &writer);
    frame_end(&writer);
}

static void push_field(lua_State *L, const struct message *message, enum field field) {
    size_t cursor = 0;
    switch (field_kind(field)) {
    case KIND_INTEGER: lua_pushinteger(L, message_integer(message, field, 0)); break;
    case KIND_FLAG: lua_pushboolean(L, message_flag(message, field)); break;
    case KIND_LIST:
        lua_newtable(L);
        for (const char *item; (item = message_next_item(message, field, &cursor));) {
            lua_pushstring(L, item);
            lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
        }
        break;
    default: lua_pushlstring(L, message->fields[field].bytes, message->fields[field].size);
    }
}

void link_push_message(lua_State *L, const struct message *message) {
    lua_createtable(L, 0, 8);
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (message->fields[field].bytes) {
            push_field(L, message, field);
            lua_setfield(L, -2, field_names[field]);
        }
    }
}
