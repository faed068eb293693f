// An exchange as a Lua object.
#include "runtime/binding.h"
#include "server/exchange.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <nettle/base64.h>
#include <string.h>

#define EXCHANGE_CLASS "moonbox.Exchange"

// The library copies a chunked response straight to the connection's own buffer.
enum { SIZED_BLOCK = 256 << 10, CHUNKED_BLOCK = 256, ENVELOPE_HEADER_SIZE = 5 };

static struct exchange *to_exchange(lua_State *L) {
    return *(struct exchange **)luaL_checkudata(L, 1, EXCHANGE_CLASS);
}

static struct exchange *check_exchange(lua_State *L) {
    struct exchange *exchange = to_exchange(L);
    if (!exchange || !exchange->connection) {
        failure_raise(L, "cancelled", "the client has gone");
        __builtin_unreachable();
    }
    return exchange;
}

static int l_expect(lua_State *L) {
    static const char *const kinds[] = {"gzip", "form", NULL};
    struct exchange *exchange = check_exchange(L);
    struct body *body = &exchange->body;
    bool is_form = luaL_checkoption(L, 2, NULL, kinds) == 1;
    luaL_argcheck(L, is_form ? !body->form : !body->inflater, 2, "is expected already");
    if (!(is_form ? body_expect_form(body, exchange->connection) : body_expect_gzip(body))) {
        return failure_raise(L, "invalid_options", "the body cannot be read as %s",
                             is_form ? "a form: it has no boundary" : "gzip");
    }
    return 0;
}

static int l_read(lua_State *L) {
    struct exchange *exchange = check_exchange(L);
    struct body_piece piece;
    switch (body_next(&exchange->body, &piece)) {
    case BODY_END: return 0;
    case BODY_BAD_GZIP: return failure_raise(L, "invalid_options", "the body is not whole gzip");
    case BODY_BAD_FORM: return failure_raise(L, "invalid_options", "the form is malformed");
    case BODY_PENDING: exchange_resume(exchange); return task_wait(L, &exchange->waiters, l_read);
    default:
        lua_pushlstring(L, piece.bytes, piece.size);
        lua_pushboolean(L, piece.is_name);
        return 2;
    }
}

static struct exchange *check_unanswered(lua_State *L) {
    struct exchange *exchange = check_exchange(L);
    luaL_argcheck(L, exchange->status == 0, 1, "has been answered");
    luaL_checkinteger(L, 2);
    luaL_checktype(L, 3, LUA_TTABLE);
    return exchange;
}

// The library refuses a value with a line break in it.
static int answer(lua_State *L, struct exchange *exchange, struct MHD_Response *response) {
    if (!response) {
        return failure_raise(L, "unavailable", "there is no memory for the response");
    }
    exchange->response = response;
    exchange->status = (unsigned)lua_tointeger(L, 2);
    for (lua_pushnil(L); lua_next(L, 3); lua_pop(L, 1)) {
        MHD_add_response_header(response, luaL_checkstring(L, -2), luaL_checkstring(L, -1));
    }
    exchange_resume(exchange);
    return 0;
}

static int l_respond(lua_State *L) {
    struct exchange *exchange = check_unanswered(L);
    size_t size;
    const char *bytes = luaL_optlstring(L, 4, "", &size);
    answer(L, exchange,
           MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_MUST_COPY));
    exchange->finished = true;
    return 0;
}

static int l_begin(lua_State *L) {
    struct exchange *exchange = check_unanswered(L);
    uint64_t size = (uint64_t)luaL_optinteger(L, 4, (lua_Integer)MHD_SIZE_UNKNOWN);
    size_t block = size == MHD_SIZE_UNKNOWN ? CHUNKED_BLOCK : SIZED_BLOCK;
    return answer(L, exchange,
                  MHD_create_response_from_callback(size, block, exchange_produce, exchange, NULL));
}

static int l_write(lua_State *L) {
    struct exchange *exchange = check_exchange(L);
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    buffer_append(&exchange->output, bytes, size);
    exchange_resume(exchange);
    return 0;
}

// One message of a Connect stream: flags, text, and optionally bytes in base64 and more text.
static int l_write_envelope(lua_State *L) {
    struct exchange *exchange = check_exchange(L);
    size_t head_size, raw_size, tail_size;
    char header[ENVELOPE_HEADER_SIZE] = {(char)luaL_checkinteger(L, 2)};
    const char *head = luaL_checklstring(L, 3, &head_size);
    const char *raw = luaL_optlstring(L, 4, "", &raw_size);
    const char *tail = luaL_optlstring(L, 5, "", &tail_size);
    size_t encoded_size = BASE64_ENCODE_RAW_LENGTH(raw_size);
    uint32_t size = htonl((uint32_t)(head_size + encoded_size + tail_size));
    memcpy(header + 1, &size, sizeof size);

    struct buffer *output = &exchange->output;
    buffer_append(output, header, sizeof header);
    buffer_append(output, head, head_size);
    base64_encode_raw(buffer_reserve(output, encoded_size), raw_size, (const uint8_t *)raw);
    buffer_commit(output, encoded_size);
    buffer_append(output, tail, tail_size);
    exchange_resume(exchange);
    return 0;
}

static int l_drain(lua_State *L) {
    struct exchange *exchange = check_exchange(L);
    return buffer_size(&exchange->output) < EXCHANGE_HIGH_WATER
               ? 0
               : task_wait(L, &exchange->waiters, l_drain);
}

static int l_finish(lua_State *L) {
    struct exchange *exchange = to_exchange(L);
    if (exchange) {
        exchange->finished = exchange->status != 0;
        exchange_resume(exchange);
    }
    return 0;
}

static int l_await_hang_up(lua_State *L) {
    struct exchange *exchange = to_exchange(L);
    return !exchange || exchange->hung_up ? 0 : task_wait(L, &exchange->mourners, l_await_hang_up);
}

static int l_status(lua_State *L) {
    const struct exchange *exchange = to_exchange(L);
    if (!exchange || exchange->status == 0) {
        return 0;
    }
    lua_pushinteger(L, exchange->status);
    return 1;
}

static int l_close(lua_State *L) {
    struct exchange **owned = luaL_checkudata(L, 1, EXCHANGE_CLASS);
    if (*owned) {
        exchange_close(*owned);
        *owned = NULL;
    }
    return 0;
}

struct pair {
    const char *name;
    const char *value;
    size_t value_size;
};

static enum MHD_Result collect_pair(void *context, enum MHD_ValueKind kind, const char *name,
                                    size_t name_size, const char *value, size_t value_size) {
    (void)kind, (void)name_size;
    struct pair **next = context;
    *(*next)++ = (struct pair){name, value, value_size};
    return MHD_YES;
}

// Collected first, because Lua must not raise through the library. Of a repeated name the first
// value counts.
static void push_values(lua_State *L, struct MHD_Connection *connection, enum MHD_ValueKind kind) {
    int count = MHD_get_connection_values_n(connection, kind, NULL, NULL);
    lua_createtable(L, 0, count);
    struct pair *pairs = lua_newuserdatauv(L, (size_t)count * sizeof *pairs, 0);
    struct pair *end = pairs;
    MHD_get_connection_values_n(connection, kind, collect_pair, (void *)&end);
    while (end-- != pairs) {
        luaL_Buffer name;
        luaL_buffinit(L, &name);
        for (const char *letter = end->name; *letter; letter++) {
            luaL_addchar(&name, kind == MHD_HEADER_KIND ? (char)tolower(*letter) : *letter);
        }
        luaL_pushresult(&name);
        lua_pushlstring(L, end->value, end->value_size);
        lua_rawset(L, -4);
    }
    lua_pop(L, 1);
}

int exchange_push(lua_State *L, struct exchange *exchange) {
    static const luaL_Reg methods[] = {
        {"expect", l_expect}, {"read", l_read},     {"respond", l_respond},
        {"begin", l_begin},   {"write", l_write},   {"writeEnvelope", l_write_envelope},
        {"drain", l_drain},   {"finish", l_finish}, {"awaitHangUp", l_await_hang_up},
        {"status", l_status}, {"close", l_close},   {0}};
    lua_createtable(L, 0, 10);
    struct exchange **owned = binding_new(L, EXCHANGE_CLASS, sizeof(struct exchange *), 0, methods);
    *owned = exchange;
    lua_setfield(L, -2, "exchange");
    binding_set_text(L, "method", exchange->method);
    binding_set_text(L, "path", exchange->path);
    binding_set_flag(L, "surplus", exchange->surplus);
    push_values(L, exchange->connection, MHD_HEADER_KIND);
    lua_setfield(L, -2, "headers");
    push_values(L, exchange->connection, MHD_GET_ARGUMENT_KIND);
    lua_setfield(L, -2, "query");
    return 1;
}
