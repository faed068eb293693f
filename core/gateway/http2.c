// The HTTP/2 codec, for both sides.
#include "base/memory.h"
#include "gateway/flow.h"

#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>

// Streams are what limits memory, so the connection's window never has to.
enum { MOST_STREAMS = 100, BODY_WINDOW = 256 << 10, CONNECTION_WINDOW = 16 << 20 };
enum { OUTPUT_WINDOW = 64 << 10, FIELD_OVERHEAD = 32 };

struct http2 {
    nghttp2_session *session;
    struct buffer cookies; // of the head that is being read; HTTP/1 takes them as one field
    size_t head_size;
};

static nghttp2_session *session_of(const struct peer *peer) {
    return ((struct http2 *)peer->state)->session;
}

// A stream that is yet to be opened has no user data to clear, so the flow's list is what counts.
static struct exchange *exchange_of(const struct peer *peer, int32_t stream) {
    struct exchange *exchange = TAILQ_FIRST(&peer->flow->exchanges);
    while (exchange &&
           (exchange->peers[peer->side] != peer || exchange->streams[peer->side] != stream)) {
        exchange = TAILQ_NEXT(exchange, link);
    }
    return exchange;
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *user) {
    struct peer *peer = user;
    struct http2 *state = peer->state;
    state->head_size = 0;
    buffer_free(&state->cookies);
    if (peer->side == SERVER || frame->headers.cat != NGHTTP2_HCAT_REQUEST) {
        return 0;
    }
    struct exchange *exchange = exchange_new(peer);
    if (!exchange) {
        nghttp2_submit_rst_stream(session, 0, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM);
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    exchange->streams[CLIENT] = frame->hd.stream_id;
    return 0;
}

static bool add_field(struct http2 *state, struct http_message *message, const char *name,
                      const char *value) {
    if (strcmp(name, ":status") == 0) {
        message->status = (int)strtol(value, NULL, 10);
    } else if (strcmp(name, ":method") == 0) {
        text_replace(&message->method, value);
    } else if (strcmp(name, ":path") == 0) {
        text_replace(&message->target, value);
        return !strpbrk(value, " \t");
    } else if (strcmp(name, ":authority") == 0) {
        text_replace(&message->authority, value);
    } else if (strcmp(name, "cookie") == 0) {
        buffer_append(&state->cookies, "; ", buffer_size(&state->cookies) > 0 ? 2 : 0);
        buffer_append_text(&state->cookies, value);
    } else if (name[0] != ':') {
        return message_add_field(message, name, value);
    }
    return true;
}

// nghttp2 has checked the characters of both texts, and ends each with a NUL.
static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *user) {
    (void)session, (void)flags;
    const struct peer *peer = user;
    struct http2 *state = peer->state;
    struct exchange *exchange = exchange_of(peer, frame->hd.stream_id);
    state->head_size += name_size + value_size + FIELD_OVERHEAD;
    if (!exchange || state->head_size > LARGEST_HEAD) {
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    struct http_message *message = &exchange->from[peer->side];
    if (!message->head_read) {
        return add_field(state, message, (const char *)name, (const char *)value)
                   ? 0
                   : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    if (peer->side == SERVER) {
        fields_append(&message->trailers, (const char *)name, (const char *)value);
    }
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *user) {
    (void)session;
    const struct peer *peer = user;
    struct http2 *state = peer->state;
    struct exchange *exchange = exchange_of(peer, frame->hd.stream_id);
    if (!exchange || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)) {
        return 0;
    }
    struct http_message *message = &exchange->from[peer->side];
    bool ends = frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
    if (!message->head_read && peer->side == SERVER && message->status < 200) {
        exchange->continue_due |= message->status == 100;
        message_free(message);
        return 0;
    }
    if (!message->head_read) {
        if (buffer_size(&state->cookies) > 0) {
            buffer_append(&state->cookies, "", 1);
            fields_append(&message->fields, "cookie", buffer_data(&state->cookies));
        }
        message->head_read = true;
        message->bodiless = ends;
    }
    message->ended = ends;
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *bytes,
                   size_t size, void *user) {
    (void)flags;
    const struct peer *peer = user;
    struct exchange *exchange = exchange_of(peer, stream);
    if (exchange) {
        buffer_append(&exchange->from[peer->side].body, bytes, size);
        exchange->unacknowledged[peer->side] += size;
    }
    return nghttp2_session_consume_connection(session, size);
}

static int on_stream_close(nghttp2_session *session, int32_t stream, uint32_t code, void *user) {
    (void)session, (void)code;
    const struct peer *peer = user;
    struct exchange *exchange = exchange_of(peer, stream);
    if (exchange) {
        exchange_detach(exchange, peer->side);
    }
    return 0;
}

static void add_pair(struct buffer *pairs, const char *name, const char *value) {
    nghttp2_nv pair = {(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
    buffer_append(pairs, &pair, sizeof pair);
}

static size_t add_pairs(struct buffer *pairs, const struct buffer *fields) {
    for (struct field field = {0}; fields_next(fields, &field);) {
        add_pair(pairs, field.name, field.value);
    }
    return buffer_size(pairs) / sizeof(nghttp2_nv);
}

static const nghttp2_nv *pairs_in(const struct buffer *pairs) {
    return (const nghttp2_nv *)buffer_data(pairs);
}

static ssize_t give_body(nghttp2_session *session, int32_t stream, uint8_t *bytes, size_t most,
                         uint32_t *flags, nghttp2_data_source *source, void *user) {
    (void)source;
    const struct peer *peer = user;
    struct exchange *exchange = exchange_of(peer, stream);
    if (!exchange) {
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    struct http_message *message = &exchange->from[other_side(peer->side)];
    size_t size = buffer_size(&message->body) < most ? buffer_size(&message->body) : most;
    if (size > 0) {
        memcpy(bytes, buffer_data(&message->body), size);
        buffer_consume(&message->body, size);
    }
    if (buffer_size(&message->body) > 0) {
        return (ssize_t)size;
    }
    buffer_free(&message->body);
    if (!message->ended) {
        return size > 0 ? (ssize_t)size : NGHTTP2_ERR_DEFERRED;
    }
    message->end_written = true;
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    AUTO_BUFFER struct buffer pairs = {0};
    size_t count = add_pairs(&pairs, &message->trailers);
    if (count > 0 && nghttp2_submit_trailer(session, stream, pairs_in(&pairs), count) == 0) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    }
    return (ssize_t)size;
}

static const nghttp2_data_provider *begin_writing(struct http_message *message) {
    static const nghttp2_data_provider provider = {.read_callback = give_body};
    message->head_written = true;
    message->end_written = message->bodiless;
    return message->bodiless ? NULL : &provider;
}

static void submit_response(const struct peer *peer, struct exchange *exchange) {
    struct http_message *response = &exchange->from[SERVER];
    AUTO_BUFFER struct buffer pairs = {0};
    char status[16];
    snprintf(status, sizeof status, "%d", response->status);
    add_pair(&pairs, ":status", status);
    size_t count = add_pairs(&pairs, &response->fields);
    exchange->broken |=
        nghttp2_submit_response(session_of(peer), exchange->streams[CLIENT], pairs_in(&pairs),
                                count, begin_writing(response)) < 0;
}

static void attach(struct peer *peer, struct exchange *exchange) {
    struct http_message *request = &exchange->from[CLIENT];
    AUTO_BUFFER struct buffer pairs = {0};
    add_pair(&pairs, ":method", request->method);
    add_pair(&pairs, ":scheme", peer->wire.tls ? "https" : "http");
    add_pair(&pairs, ":authority", request->authority ? request->authority : "");
    add_pair(&pairs, ":path", request->target);
    size_t count = add_pairs(&pairs, &request->fields);
    exchange->streams[SERVER] = nghttp2_submit_request(session_of(peer), NULL, pairs_in(&pairs),
                                                       count, begin_writing(request), NULL);
    if (exchange->streams[SERVER] < 0) {
        exchange_detach(exchange, SERVER);
    }
}

static void step_stream(const struct peer *peer, struct exchange *exchange) {
    nghttp2_session *session = session_of(peer);
    enum side side = peer->side;
    int32_t stream = exchange->streams[side];
    struct http_message *out = &exchange->from[other_side(side)];
    size_t passed_on = exchange->unacknowledged[side] - buffer_size(&exchange->from[side].body);
    if (passed_on > 0) {
        nghttp2_session_consume_stream(session, stream, passed_on);
        exchange->unacknowledged[side] -= passed_on;
    }
    if (exchange->broken && !(side == CLIENT && out->head_written && buffer_size(&out->body) > 0)) {
        nghttp2_submit_rst_stream(session, 0, stream,
                                  side == SERVER ? NGHTTP2_CANCEL : NGHTTP2_INTERNAL_ERROR);
        exchange_detach(exchange, side);
    } else if (side == CLIENT && exchange->continue_due && !out->head_written) {
        AUTO_BUFFER struct buffer pairs = {0};
        add_pair(&pairs, ":status", "100");
        nghttp2_submit_headers(session, 0, stream, NULL, pairs_in(&pairs), 1, NULL);
        exchange->continue_due = false;
        worker_wake(peer->wire.worker); // the response may be here as well
    } else if (out->head_read && !out->head_written) {
        submit_response(peer, exchange);
    } else if (!out->end_written && (out->ended || buffer_size(&out->body) > 0)) {
        nghttp2_session_resume_data(session, stream);
    }
}

static bool step(struct peer *peer) {
    nghttp2_session *session = session_of(peer);
    struct wire *wire = &peer->wire;
    // A peer that sends but does not read is stopped by nghttp2's own limit on queued replies.
    bool changed = wire_fill(wire);
    bool failed = changed && nghttp2_session_mem_recv(session, (uint8_t *)buffer_data(&wire->in),
                                                      buffer_size(&wire->in)) < 0;
    buffer_free(&wire->in);
    for (struct exchange *exchange = TAILQ_FIRST(&peer->flow->exchanges); exchange && !failed;
         exchange = TAILQ_NEXT(exchange, link)) {
        if (exchange->peers[peer->side] == peer) {
            step_stream(peer, exchange);
        }
    }
    for (ssize_t size = 1; size > 0 && !failed && buffer_size(&wire->out) < OUTPUT_WINDOW;) {
        const uint8_t *bytes;
        size = nghttp2_session_mem_send(session, &bytes);
        buffer_append(&wire->out, bytes, size > 0 ? (size_t)size : 0);
        changed |= size > 0;
        failed = size < 0;
    }
    changed |= wire_flush(wire);
    peer->over = failed || wire->ended || (wire->deaf && !wire->readable) ||
                 (!nghttp2_session_want_read(session) && !nghttp2_session_want_write(session) &&
                  buffer_size(&wire->out) == 0);
    return changed || peer->over;
}

static bool has_room(const struct peer *peer) {
    return peer->served == 0 ||
           (!peer->wire.hung_up && nghttp2_session_check_request_allowed(session_of(peer)));
}

static void open_state(struct peer *peer) {
    struct http2 *state = peer->state = memory_zeroed(sizeof *state);
    nghttp2_session_callbacks *callbacks;
    nghttp2_option *option;
    if (nghttp2_session_callbacks_new(&callbacks) < 0 || nghttp2_option_new(&option) < 0) {
        abort(); // out of memory
    }
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
    nghttp2_option_set_no_auto_window_update(option, 1);
    nghttp2_option_set_max_send_header_block_length(option, (size_t)2 * LARGEST_HEAD);
    if ((peer->side == CLIENT ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
            &state->session, callbacks, peer, option) < 0) {
        abort();
    }
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(option);
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, BODY_WINDOW},
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, // only a client may say this
    };
    nghttp2_submit_settings(state->session, 0, settings,
                            COUNT_OF(settings) - (peer->side == CLIENT));
    nghttp2_session_set_local_window_size(state->session, 0, 0, CONNECTION_WINDOW);
}

static void free_state(struct peer *peer) {
    struct http2 *state = peer->state;
    nghttp2_session_del(state->session);
    buffer_free(&state->cookies);
    free(state);
}

const struct codec http2_codec = {open_state, step, has_room, attach, free_state};
