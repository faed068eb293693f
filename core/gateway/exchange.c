// A request with its response.
#include "base/memory.h"
#include "gateway/flow.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

void text_replace(char **owned, const char *text) {
    free(*owned);
    *owned = text ? memory_copy_text(text) : NULL;
}

void fields_append(struct buffer *fields, const char *name, const char *value) {
    buffer_append(fields, name, strlen(name) + 1);
    buffer_append(fields, value, strlen(value) + 1);
}

bool fields_next(const struct buffer *fields, struct field *field) {
    const char *start = buffer_data(fields);
    field->name = field->value ? strchr(field->value, '\0') + 1 : start;
    if (!start || field->name == start + buffer_size(fields)) {
        return false;
    }
    field->value = strchr(field->name, '\0') + 1;
    return true;
}

static bool is_about_the_connection(const char *name, const char *value) {
    static const char *const names[] = {"connection", "keep-alive", "proxy-connection",
                                        "http2-settings"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(name, names[i]) == 0) {
            return true;
        }
    }
    return strcasecmp(name, "te") == 0 && strcasecmp(value, "trailers") != 0;
}

bool message_add_field(struct http_message *message, const char *name, const char *value) {
    if (strcasecmp(name, "host") == 0) {
        if (message->authority) {
            return strcasecmp(message->authority, value) == 0;
        }
        text_replace(&message->authority, value);
    } else if (strcasecmp(name, "transfer-encoding") == 0) {
        return strcasecmp(value, "chunked") == 0;
    } else if (strcasecmp(name, "upgrade") == 0) {
        // After these the connection would carry requests that nobody checks.
        bool stays_http =
            strcasestr(value, "h2") || strcasestr(value, "http/") || strcasestr(value, "tls");
        text_replace(&message->upgrade, stays_http ? NULL : value);
    } else if (!is_about_the_connection(name, value)) {
        message->has_length |= strcasecmp(name, "content-length") == 0;
        fields_append(&message->fields, name, value);
    }
    return name[0] != '\0';
}

void message_set_field(struct http_message *message, const char *name, const char *value) {
    struct buffer kept = {0};
    for (struct field field = {0}; fields_next(&message->fields, &field);) {
        if (strcasecmp(field.name, name) != 0) {
            fields_append(&kept, field.name, field.value);
        }
    }
    fields_append(&kept, name, value);
    buffer_free(&message->fields);
    message->fields = kept;
}

void message_free(struct http_message *message) {
    free(message->reason);
    free(message->method);
    free(message->target);
    free(message->authority);
    free(message->upgrade);
    buffer_free(&message->fields);
    buffer_free(&message->trailers);
    buffer_free(&message->body);
    *message = (struct http_message){0};
}

struct exchange *exchange_new(struct peer *client) {
    struct flow *flow = client->flow;
    if (flow->worker.gateway->counts[SUBJECT_EXCHANGE] >= MOST_EXCHANGES) {
        return NULL;
    }
    struct exchange *exchange = memory_zeroed(sizeof *exchange);
    exchange->flow = flow;
    exchange->peers[CLIENT] = client;
    subject_add(flow->worker.gateway, &exchange->subject, SUBJECT_EXCHANGE);
    TAILQ_INSERT_TAIL(&flow->exchanges, exchange, link);
    return exchange;
}

void exchange_free(struct exchange *exchange) {
    TAILQ_REMOVE(&exchange->flow->exchanges, exchange, link);
    subject_remove(exchange->flow->worker.gateway, &exchange->subject);
    message_free(&exchange->from[CLIENT]);
    message_free(&exchange->from[SERVER]);
    route_free(&exchange->route);
    free(exchange);
}

void exchange_respond(struct exchange *exchange, int status, const char *text) {
    struct http_message *response = &exchange->from[SERVER];
    const char *method = exchange->from[CLIENT].method;
    message_free(response);
    route_free(&exchange->route);
    exchange->asked = exchange->answered = true;
    *response = (struct http_message){.status = status,
                                      .head_read = true,
                                      .ended = true,
                                      .bodiless = method && strcmp(method, "HEAD") == 0};
    buffer_append_text(&response->body, "moonbox: ");
    buffer_append_text(&response->body, text);
    buffer_append(&response->body, "\n", 1);
    char length[24];
    snprintf(length, sizeof length, "%zu", buffer_size(&response->body));
    message_add_field(response, "Content-Type", "text/plain; charset=utf-8");
    message_add_field(response, "Content-Length", length);
    if (response->bodiless) {
        buffer_free(&response->body);
    }
}

void exchange_detach(struct exchange *exchange, enum side side) {
    const struct peer *peer = exchange->peers[side];
    const struct http_message *response = &exchange->from[SERVER];
    exchange->peers[side] = NULL;
    if (side == CLIENT) {
        exchange->broken |= !exchange->from[CLIENT].ended || !response->ended;
    } else if (!response->head_read && peer->served == 1 && !exchange->broken) {
        static const char problem[] = "the server gave no valid answer";
        flow_report(exchange->flow, EVENT_FAILED, problem);
        exchange_respond(exchange, 502, problem);
    } else {
        // A connection that was kept alive may close at any time, and clients know to try again.
        exchange->broken |= !response->ended;
    }
}
