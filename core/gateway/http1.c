// The HTTP/1 codec, for both sides. It reads more of a body only once the last piece is passed on.
#include "gateway/http1.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { RETRY_MS = 20 };

static void put_field(struct buffer *out, const char *name, const char *value) {
    buffer_append_text(out, name);
    buffer_append_text(out, ": ");
    buffer_append_text(out, value);
    buffer_append_text(out, "\r\n");
}

static void put_fields(struct buffer *out, const struct buffer *fields) {
    for (struct field field = {0}; fields_next(fields, &field);) {
        put_field(out, field.name, field.value);
    }
}

static void write_request_line(struct buffer *out, const struct http_message *request) {
    buffer_append_text(out, request->method);
    buffer_append_text(out, " ");
    buffer_append_text(out, request->target);
    buffer_append_text(out, " HTTP/1.1\r\n");
    put_field(out, "Host", request->authority ? request->authority : "");
}

static void write_status_line(struct buffer *out, const struct http_message *response) {
    char start[32];
    snprintf(start, sizeof start, "HTTP/1.1 %03d ", response->status);
    buffer_append_text(out, start);
    const char *usual = response->status == 200 ? "OK" : "";
    buffer_append_text(
        out, response->reason && !strpbrk(response->reason, "\r\n") ? response->reason : usual);
    buffer_append_text(out, "\r\n");
}

static void write_head(struct peer *peer, struct http_message *message) {
    struct http1 *state = peer->state;
    struct exchange *exchange = state->exchange;
    struct buffer *out = &peer->wire.out;
    state->writes_chunks = !message->has_length && !message->bodiless;
    if (peer->side == SERVER) {
        write_request_line(out, message);
    } else {
        write_status_line(out, message);
        // A client that is answered early may send the rest of its request or not.
        peer->closes |= exchange->server_closes ||
                        (!exchange->peers[SERVER] && !exchange->from[CLIENT].ended) ||
                        (state->is_version_1_0 && state->writes_chunks);
        state->writes_chunks &= !state->is_version_1_0;
    }
    put_fields(out, &message->fields);
    if (state->writes_chunks) {
        put_field(out, "Transfer-Encoding", "chunked");
    }
    if (message->upgrade) {
        put_field(out, "Upgrade", message->upgrade);
        put_field(out, "Connection", "Upgrade");
    } else if (peer->side == CLIENT && (peer->closes || state->is_version_1_0)) {
        put_field(out, "Connection", peer->closes ? "close" : "keep-alive");
    }
    buffer_append_text(out, "\r\n");
    message->head_written = true;
}

static void write_body(struct http1 *state, struct buffer *out, struct buffer *body) {
    if (state->writes_chunks) {
        char size[24];
        snprintf(size, sizeof size, "%zx\r\n", buffer_size(body));
        buffer_append_text(out, size);
    }
    if (buffer_size(out) == 0) {
        buffer_free(out);
        *out = *body;
        *body = (struct buffer){0};
    } else {
        buffer_append(out, buffer_data(body), buffer_size(body));
        buffer_free(body);
    }
    buffer_append_text(out, state->writes_chunks ? "\r\n" : "");
}

static bool write_message(struct peer *peer) {
    struct http1 *state = peer->state;
    struct exchange *exchange = state->exchange;
    struct http_message *message = &exchange->from[other_side(peer->side)];
    struct buffer *out = &peer->wire.out;
    if (buffer_size(out) > 0 || message->end_written) {
        return false;
    }
    if (peer->side == CLIENT && exchange->continue_due && !message->head_written) {
        exchange->continue_due = false;
        buffer_append_text(out, state->is_version_1_0 ? "" : "HTTP/1.1 100 Continue\r\n\r\n");
    }
    if (message->head_read && !message->head_written) {
        write_head(peer, message);
    }
    if (buffer_size(&message->body) > 0) {
        write_body(state, out, &message->body);
    }
    if (message->ended && state->writes_chunks) {
        buffer_append_text(out, "0\r\n");
        put_fields(out, &message->trailers);
        buffer_append_text(out, "\r\n");
    }
    message->end_written = message->ended;
    return message->ended || buffer_size(out) > 0;
}

static void reject(struct peer *peer, const char *problem) {
    struct http1 *state = peer->state;
    struct exchange *exchange = state->exchange;
    if (peer->side == SERVER || exchange->asked) {
        peer->over = peer->abrupt = true;
        return;
    }
    char text[80];
    snprintf(text, sizeof text, "the HTTP request is refused: %s", problem);
    flow_report(peer->flow, EVENT_REFUSED, text);
    exchange_respond(exchange, HTTP_STATUS_BAD_REQUEST, text);
    exchange->from[CLIENT].ended = peer->closes = true;
}

// From here on both messages are plain bytes, each until its sender closes.
static void begin_upgraded(struct exchange *exchange) {
    exchange->upgraded = true;
    for (enum side side = CLIENT; side <= SERVER; side++) {
        exchange->from[side].ended = exchange->from[side].end_written = false;
        if (exchange->peers[side]) {
            struct http1 *state = exchange->peers[side]->state;
            exchange->peers[side]->closes = true;
            state->writes_chunks = false;
        }
    }
}

static void read_end(struct peer *peer, struct http_message *message) {
    const struct http1 *state = peer->state;
    if (!peer->wire.reset && state->exchange->upgraded) {
        message->ended = true;
    } else if (!peer->wire.reset) {
        http1_parse_end(peer);
    }
    peer->over = !message->ended;
    peer->abrupt = peer->over && message->head_read;
}

static bool read_message(struct peer *peer) {
    const struct http1 *state = peer->state;
    struct exchange *exchange = state->exchange;
    struct http_message *message = &exchange->from[peer->side];
    struct buffer *in = &peer->wire.in;
    if (message->ended || buffer_size(&message->body) > 0) {
        return false;
    }
    if (buffer_size(in) == 0 && !wire_fill(&peer->wire)) {
        buffer_free(in);
        if (peer->wire.ended) {
            read_end(peer, message);
        }
        return peer->wire.ended;
    }
    const char *problem = NULL;
    if (exchange->upgraded) {
        buffer_append(&message->body, buffer_data(in), buffer_size(in));
        buffer_free(in);
    } else if ((problem = http1_parse(peer))) {
        reject(peer, problem);
    } else if (message->ended && message->status == HTTP_STATUS_SWITCHING_PROTOCOLS) {
        if (exchange->from[CLIENT].end_written) {
            begin_upgraded(exchange);
        } else {
            exchange->broken = true;
        }
    }
    return true;
}

// A client that hangs up while it waits has its server told, which may then stop working.
static bool pass_on_hang_up(struct peer *server, const struct exchange *exchange) {
    const struct peer *client = &server->flow->client;
    bool client_is_done =
        exchange->upgraded ||
        (client->codec == &http1_codec && client->wire.ended && buffer_size(&client->wire.in) == 0);
    return client_is_done && exchange->from[CLIENT].end_written && wire_finish(&server->wire);
}

static bool step_exchange(struct peer *peer) {
    struct http1 *state = peer->state;
    struct exchange *exchange = state->exchange;
    struct wire *wire = &peer->wire;
    const struct http_message *in = &exchange->from[peer->side];
    const struct http_message *out = &exchange->from[other_side(peer->side)];
    bool changed = read_message(peer);
    if (peer->flow->unlogged) {
        return changed;
    }
    changed |= write_message(peer);
    changed |= wire_flush(wire);
    if (peer->side == SERVER) {
        changed |= pass_on_hang_up(peer, exchange);
    } else if (exchange->upgraded && out->end_written) {
        changed |= wire_finish(wire);
    } else if (in->ended && wire->hung_up && buffer_size(&wire->in) == 0) {
        changed |= wire_fill(wire);
    }
    bool answered_early =
        in->ended != out->end_written && !exchange->upgraded &&
        (peer->side == CLIENT ? out->end_written && peer->closes && !exchange->peers[SERVER]
                              : in->ended && (peer->closes || wire->hung_up));
    bool is_drained = buffer_size(&out->body) == 0 && buffer_size(&wire->out) == 0;
    if (!peer->over && ((in->ended && out->end_written) || answered_early)) {
        peer->closes |= answered_early;
        state->exchange = NULL;
        exchange_detach(exchange, peer->side);
        return true;
    }
    if ((exchange->broken && (is_drained || peer->side == SERVER)) ||
        (peer->side == CLIENT && wire->broken)) {
        peer->over = true;
        // Where the client can tell that the body is short, it gets all that did arrive.
        peer->abrupt = peer->side == SERVER ||
                       (out->head_written && !out->has_length && !state->writes_chunks);
    }
    return changed || peer->over;
}

// Closing with bytes unread would reset the connection, and could lose the response.
static bool step_closing(struct peer *peer) {
    struct wire *wire = &peer->wire;
    bool changed = wire_flush(wire);
    if (peer->side == CLIENT || !wire->tls) {
        changed |= wire_finish(wire);
    }
    changed |= wire_fill(wire);
    buffer_free(&wire->in);
    peer->over = peer->side == CLIENT ? wire->deaf && wire->ended
                                      : buffer_size(&wire->out) == 0 || wire->ended;
    return changed || peer->over;
}

static bool step_idle(struct peer *peer) {
    struct http1 *state = peer->state;
    struct wire *wire = &peer->wire;
    bool changed = wire_flush(wire);
    if (buffer_size(&wire->in) == 0 && !wire_fill(wire)) {
        buffer_free(&wire->in);
        peer->closes = wire->ended;
    } else if (peer->side == SERVER) {
        peer->closes = true; // it speaks out of turn
    } else if (!(state->exchange = exchange_new(peer))) {
        worker_wake_at(wire->worker, gateway_now() + RETRY_MS);
    }
    return changed || peer->closes || state->exchange;
}

static bool step(struct peer *peer) {
    const struct http1 *state = peer->state;
    return state->exchange ? step_exchange(peer)
           : peer->closes  ? step_closing(peer)
                           : step_idle(peer);
}

static bool has_room(const struct peer *peer) {
    const struct http1 *state = peer->state;
    // A new connection is taken even if it has hung up, so that its failure reaches the client.
    return !state->exchange && !peer->closes && (peer->served == 0 || !peer->wire.hung_up);
}

static void attach(struct peer *peer, struct exchange *exchange) {
    ((struct http1 *)peer->state)->exchange = exchange;
}

static void open_state(struct peer *peer) {
    peer->state = memory_zeroed(sizeof(struct http1));
    http1_begin_reading(peer);
}

static void free_state(struct peer *peer) {
    struct http1 *state = peer->state;
    buffer_free(&state->start);
    buffer_free(&state->field);
    free(state);
}

const struct codec http1_codec = {open_state, step, has_room, attach, free_state};
