// moonbox.extension.websocket: a client's framing, through wslay. It touches no socket.
#include "base/buffer.h"
#include "runtime/binding.h"

#include <nettle/sha1.h>
#include <stdbool.h>
#include <string.h>
#include <sys/random.h>
#include <wslay/wslay.h>

#define FRAMER_CLASS "moonbox.WebSocketFramer"

enum { LARGEST_MESSAGE = 16 << 20 };

struct framer {
    wslay_event_context_ptr context;
    const char *input; // only during `feed`
    size_t input_size;
    struct buffer messages; // each after its size
    struct buffer output;
};

static ssize_t on_reading(wslay_event_context_ptr context, uint8_t *bytes, size_t room, int flags,
                          void *data) {
    (void)flags;
    struct framer *framer = data;
    size_t size = framer->input_size < room ? framer->input_size : room;
    if (size == 0) {
        wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    memcpy(bytes, framer->input, size);
    framer->input += size;
    framer->input_size -= size;
    return (ssize_t)size;
}

static ssize_t on_writing(wslay_event_context_ptr context, const uint8_t *bytes, size_t size,
                          int flags, void *data) {
    (void)context, (void)flags;
    buffer_append(&((struct framer *)data)->output, bytes, size);
    return (ssize_t)size;
}

static int make_mask(wslay_event_context_ptr context, uint8_t *bytes, size_t size, void *data) {
    (void)context, (void)data;
    return getrandom(bytes, size, 0) == (ssize_t)size ? 0 : -1;
}

static void on_message(wslay_event_context_ptr context,
                       const struct wslay_event_on_msg_recv_arg *message, void *data) {
    (void)context;
    struct framer *framer = data;
    if (!wslay_is_ctrl_frame(message->opcode) && message->msg_length > 0) {
        buffer_append(&framer->messages, &message->msg_length, sizeof message->msg_length);
        buffer_append(&framer->messages, message->msg, message->msg_length);
    }
}

static struct framer *check_framer(lua_State *L) {
    struct framer *framer = luaL_checkudata(L, 1, FRAMER_CLASS);
    if (!framer->context) {
        failure_raise(L, "io_failed", "the WebSocket is closed");
    }
    return framer;
}

static int l_feed(lua_State *L) {
    struct framer *framer = check_framer(L);
    framer->input = luaL_checklstring(L, 2, &framer->input_size);
    int result = wslay_event_recv(framer->context);
    bool is_open = wslay_event_want_read(framer->context);
    if (result != 0 || !(is_open || wslay_event_get_close_received(framer->context))) {
        return failure_raise(L, "unavailable",
                             "the server sent a WebSocket message that is malformed, or over the "
                             "limit of 16 MiB");
    }
    lua_pushboolean(L, is_open);
    lua_pushboolean(L, is_open && wslay_event_want_write(framer->context));
    return 2;
}

static int l_next(lua_State *L) {
    struct buffer *messages = &check_framer(L)->messages;
    size_t size;
    if (buffer_size(messages) == 0) {
        return 0;
    }
    memcpy(&size, buffer_data(messages), sizeof size);
    lua_pushlstring(L, buffer_data(messages) + sizeof size, size);
    buffer_consume(messages, sizeof size + size);
    return 1;
}

static int l_output(lua_State *L) {
    struct framer *framer = check_framer(L);
    struct wslay_event_msg message = {.opcode = WSLAY_BINARY_FRAME};
    message.msg = (const uint8_t *)luaL_optlstring(L, 2, NULL, &message.msg_length);
    if ((message.msg && wslay_event_queue_msg(framer->context, &message) != 0) ||
        wslay_event_send(framer->context) != 0) {
        return failure_raise(L, "io_failed", "the WebSocket is closed");
    }
    lua_pushlstring(L, buffer_data(&framer->output), buffer_size(&framer->output));
    buffer_clear(&framer->output);
    return 1;
}

static int l_close(lua_State *L) {
    struct framer *framer = luaL_checkudata(L, 1, FRAMER_CLASS);
    wslay_event_context_free(framer->context);
    framer->context = NULL;
    buffer_free(&framer->messages);
    buffer_free(&framer->output);
    return 0;
}

static int l_framer(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"feed", l_feed}, {"next", l_next}, {"output", l_output}, {"close", l_close}, {0}};
    static const struct wslay_event_callbacks callbacks = {.recv_callback = on_reading,
                                                           .send_callback = on_writing,
                                                           .genmask_callback = make_mask,
                                                           .on_msg_recv_callback = on_message};
    struct framer *framer = binding_new(L, FRAMER_CLASS, sizeof *framer, 0, methods);
    if (wslay_event_context_client_init(&framer->context, &callbacks, framer) != 0) {
        return luaL_error(L, "not enough memory");
    }
    wslay_event_config_set_max_recv_msg_length(framer->context, LARGEST_MESSAGE);
    return 1;
}

static int l_proof(lua_State *L) {
    lua_pushfstring(L, "%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", binding_check_text(L, 1));
    size_t size;
    const char *text = lua_tolstring(L, -1, &size);
    struct sha1_ctx hash;
    uint8_t digest[SHA1_DIGEST_SIZE];
    sha1_init(&hash);
    sha1_update(&hash, size, (const uint8_t *)text);
    sha1_digest(&hash, sizeof digest, digest);
    lua_pushlstring(L, (const char *)digest, sizeof digest);
    return 1;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"framer", l_framer}, {"proof", l_proof}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
