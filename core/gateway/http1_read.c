#include "gateway/http1.h"

enum { PARSE_AS_BODILESS = 1, PARSE_AS_UPGRADED = 2 };

static struct http1 *state_of(const llhttp_t *parser) {
    const struct peer *peer = parser->data;
    return peer->state;
}

static struct http_message *incoming(const llhttp_t *parser) {
    const struct peer *peer = parser->data;
    return &state_of(parser)->exchange->from[peer->side];
}

static int collect(llhttp_t *parser, struct buffer *into, const char *bytes, size_t size) {
    state_of(parser)->head_size += size + 1;
    if (state_of(parser)->head_size > LARGEST_HEAD || memchr(bytes, '\0', size)) {
        return HPE_USER;
    }
    buffer_append(into, bytes, size);
    return HPE_OK;
}

static int on_start(llhttp_t *parser, const char *bytes, size_t size) {
    return collect(parser, &state_of(parser)->start, bytes, size);
}

static int on_field_part(llhttp_t *parser, const char *bytes, size_t size) {
    return collect(parser, &state_of(parser)->field, bytes, size);
}

static int on_name_complete(llhttp_t *parser) {
    buffer_append(&state_of(parser)->field, "", 1);
    return HPE_OK;
}

static int on_value_complete(llhttp_t *parser) {
    struct buffer *field = &state_of(parser)->field;
    struct http_message *message = incoming(parser);
    buffer_append(field, "\0", 2);
    const char *name = buffer_data(field);
    char *value = strchr(name, '\0') + 1;
    for (size_t size = strlen(value); size > 0 && strchr(" \t", value[size - 1]); size--) {
        value[size - 1] = '\0';
    }
    bool is_valid = !strpbrk(name, " \t") && !strpbrk(value, "\r\n");
    if (!message->head_read) {
        is_valid = is_valid && message_add_field(message, name, value);
    } else if (parser->type == HTTP_RESPONSE) { // a request's trailers are not checked, so not sent
        fields_append(&message->trailers, name, value);
    }
    buffer_clear(field);
    return is_valid ? HPE_OK : -1;
}

static int complete_request(llhttp_t *parser, struct http_message *request, const char *target) {
    text_replace(&request->method, llhttp_method_name(parser->method));
    text_replace(&request->target, target);
    if (!parser->upgrade) {
        text_replace(&request->upgrade, NULL);
    }
    request->bodiless = !(parser->flags & F_CHUNKED) && parser->content_length == 0;
    request->head_read = true;
    return HPE_OK;
}

static int complete_response(llhttp_t *parser, struct exchange *exchange, const char *reason) {
    struct http_message *response = &exchange->from[SERVER];
    int status = parser->status_code;
    if (status == HTTP_STATUS_SWITCHING_PROTOCOLS) {
        if (!exchange->from[CLIENT].upgrade || !response->upgrade) {
            return -1;
        }
    } else if (status < HTTP_STATUS_OK) {
        exchange->continue_due |= status == HTTP_STATUS_CONTINUE;
        message_free(response);
        return PARSE_AS_BODILESS;
    } else {
        text_replace(&response->upgrade, NULL);
    }
    response->status = status;
    text_replace(&response->reason, reason);
    response->bodiless = status < HTTP_STATUS_OK || status == HTTP_STATUS_NO_CONTENT ||
                         status == HTTP_STATUS_NOT_MODIFIED ||
                         strcmp(exchange->from[CLIENT].method, "HEAD") == 0;
    response->head_read = true;
    return response->upgrade ? PARSE_AS_UPGRADED : response->bodiless ? PARSE_AS_BODILESS : HPE_OK;
}

static int on_headers_complete(llhttp_t *parser) {
    struct peer *peer = parser->data;
    struct http1 *state = peer->state;
    if (parser->http_major != 1) {
        return -1;
    }
    state->is_version_1_0 = parser->http_minor == 0;
    buffer_append(&state->start, "", 1);
    const char *start = buffer_data(&state->start);
    int result = parser->type == HTTP_REQUEST ? complete_request(parser, incoming(parser), start)
                                              : complete_response(parser, state->exchange, start);
    if (result == PARSE_AS_BODILESS) {
        parser->flags |= F_SKIPBODY; // llhttp sets this too late for the question below
    }
    peer->closes |= incoming(parser)->head_read && !llhttp_should_keep_alive(parser);
    state->exchange->server_closes = peer->side == SERVER && peer->closes;
    return result;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t size) {
    buffer_append(&incoming(parser)->body, bytes, size);
    return HPE_OK;
}

static int on_message_complete(llhttp_t *parser) {
    struct http_message *message = incoming(parser);
    message->ended = message->head_read; // an interim response has left none
    return HPE_PAUSED;
}

void http1_begin_reading(struct peer *peer) {
    static const llhttp_settings_t settings = {
        .on_url = on_start,
        .on_status = on_start,
        .on_header_field = on_field_part,
        .on_header_field_complete = on_name_complete,
        .on_header_value = on_field_part,
        .on_header_value_complete = on_value_complete,
        .on_headers_complete = on_headers_complete,
        .on_body = on_body,
        .on_message_complete = on_message_complete,
    };
    struct http1 *state = peer->state;
    llhttp_init(&state->parser, peer->side == CLIENT ? HTTP_REQUEST : HTTP_RESPONSE, &settings);
    state->parser.data = peer;
    state->head_size = 0;
    buffer_free(&state->start);
    buffer_free(&state->field);
}

const char *http1_parse(struct peer *peer) {
    llhttp_t *parser = &((struct http1 *)peer->state)->parser;
    struct buffer *in = &peer->wire.in;
    llhttp_errno_t result = llhttp_execute(parser, buffer_data(in), buffer_size(in));
    if (result == HPE_OK) {
        buffer_free(in);
    } else if (result == HPE_PAUSED) {
        buffer_consume(in, (size_t)(llhttp_get_error_pos(parser) - buffer_data(in)));
        http1_begin_reading(peer);
    } else {
        return result == HPE_USER ? "its head is too large" : "it is malformed";
    }
    return NULL;
}

void http1_parse_end(struct peer *peer) {
    llhttp_finish(&((struct http1 *)peer->state)->parser);
}
