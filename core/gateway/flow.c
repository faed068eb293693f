#include "gateway/flow.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// A client that sends the start of what might be HTTP, and then nothing, gets this long.
enum { SNIFF_PATIENCE_MS = 200 };
enum { HTTP2_CLIENT_PATIENCE_MS = 10000, ROUNDS_AT_ONCE = 8 };

static uint8_t peeked[SNIFF_MOST_BYTES];

void flow_report(struct flow *flow, enum event_kind kind, const char *text) {
    flow->unlogged += event_is_mishap(kind);
    gateway_tell(flow->worker.gateway, kind, flow->subject.id, text);
}

void flow_note_logged(struct flow *flow) {
    flow->unlogged--;
    worker_wake(&flow->worker);
}

static bool give_up(struct flow *flow, enum event_kind kind, const char *why) {
    flow_report(flow, kind, why);
    flow->state = FLOW_CUT;
    return true;
}

static size_t peek(struct wire *wire) {
    if (!wire->readable || wire->ended) {
        return 0;
    }
    ssize_t count = recv(wire->fd, peeked, sizeof peeked, MSG_PEEK);
    wire_note_read(wire, count);
    return count > 0 ? (size_t)count : 0;
}

// An HTTP/2 server greets without waiting. That is for the gateway's own session, not the client's.
static bool holds_back_greeting(struct flow *flow, struct wire *server) {
    uint64_t until = flow->dial_at + HTTP2_CLIENT_PATIENCE_MS;
    if (flow->state != FLOW_SNIFFING || gateway_now() >= until ||
        !starts_with_http2_settings(peeked, peek(server))) {
        return false;
    }
    worker_wake_at(&flow->worker, until);
    return true;
}

// The server is dialled while the client is still silent, since some servers speak first.
static bool serve_inward(struct flow *flow) {
    struct peer *server = LIST_FIRST(&flow->servers);
    if (!server) {
        return flow->state == FLOW_RELAYING && give_up(flow, EVENT_FAILED, "it has no address");
    }
    if (server->dial.state == DIAL_DONE) {
        return !holds_back_greeting(flow, &server->wire) &&
               relay_step(&flow->inward, &server->wire, &flow->client.wire, &(size_t){SIZE_MAX});
    }
    if (flow->state != FLOW_RELAYING && gateway_now() < flow->dial_at) {
        worker_wake_at(&flow->worker, flow->dial_at);
        return false;
    }
    bool changed = dial_step(&server->dial, &server->wire, &flow->worker);
    return server->dial.state == DIAL_FAILED ? give_up(flow, EVENT_FAILED, server->dial.problem)
                                             : changed;
}

// A stream that began as something else must not turn into a request whose Host nobody checked.
static bool serve_outward(struct flow *flow, struct wire *server) {
    struct wire *client = &flow->client.wire;
    if (flow->first_line.verdict == LINE_UNFINISHED && flow->cleared == 0) {
        flow->cleared = peek(client);
        first_line_feed(&flow->first_line, peeked, flow->cleared);
    }
    if (flow->first_line.verdict == LINE_IS_HTTP) {
        return give_up(flow, EVENT_REFUSED, "the HTTP request is malformed, or came too slowly");
    }
    bool is_watched = flow->first_line.verdict == LINE_UNFINISHED;
    return relay_step(&flow->outward, client, server,
                      is_watched ? &flow->cleared : &(size_t){SIZE_MAX});
}

// What a peer sent before it failed is passed on first.
static bool has_failed(const struct wire *wire, const struct relay *from_it) {
    return wire->ended && (wire->reset || wire->broken) && from_it->held == 0;
}

static bool relay_both_ways(struct flow *flow) {
    bool changed = serve_inward(flow);
    struct peer *peer = LIST_FIRST(&flow->servers);
    struct wire *client = &flow->client.wire;
    if (flow->state != FLOW_RELAYING || peer->dial.state != DIAL_DONE) {
        return changed;
    }
    struct wire *server = &peer->wire;
    changed |= serve_outward(flow, server);
    if (flow->state == FLOW_CUT || has_failed(client, &flow->outward) ||
        has_failed(server, &flow->inward)) {
        flow->state = FLOW_CUT;
    } else if (client->deaf && server->deaf) {
        flow->state = client->ended && server->ended ? FLOW_OVER : FLOW_CUT;
    }
    return changed;
}

static void begin_http(struct flow *flow, bool http2) {
    relay_free(&flow->inward);
    http_begin(flow, http2);
    flow->state = FLOW_HTTP;
}

static bool begin_tls(struct flow *flow) {
    const struct tls_engine *engine = flow->worker.gateway->tls;
    struct wire *client = &flow->client.wire;
    if (flow->scrutiny < SCRUTINY_OPEN) {
        flow->first_line.verdict = LINE_IS_OTHER;
        flow->state = FLOW_RELAYING;
        return true;
    }
    while (!LIST_EMPTY(&flow->servers)) {
        peer_free(LIST_FIRST(&flow->servers), false);
    }
    client->tls = engine ? engine->accept(engine, client->fd, flow->host) : NULL;
    flow->state = FLOW_HANDSHAKING;
    return client->tls || give_up(flow, EVENT_FAILED, "cannot make a certificate");
}

static bool shake_hands(struct flow *flow) {
    char problem[TLS_PROBLEM_SIZE];
    int result = wire_handshake(&flow->client.wire, problem);
    if (result < 0) {
        char text[2 * TLS_PROBLEM_SIZE];
        snprintf(text, sizeof text, "the client ended the handshake with the gateway: %s", problem);
        return give_up(flow, EVENT_FAILED, text);
    }
    if (result > 0) {
        begin_http(flow, wire_is_http2(&flow->client.wire));
    }
    return result > 0;
}

static bool check_server_name(struct flow *flow, const char *name) {
    if (!name[0] || strcmp(name, flow->host) == 0) {
        return begin_tls(flow);
    }
    snprintf(flow->host, sizeof flow->host, "%s", name);
    flow_report(flow, EVENT_SERVER_NAME, name);
    flow->state = FLOW_ASKING_NAME;
    return true;
}

static bool may_wait_for_more(struct flow *flow) {
    flow->sniff_until = flow->sniff_until ? flow->sniff_until : gateway_now() + SNIFF_PATIENCE_MS;
    if (flow->scrutiny == SCRUTINY_HTTP_ONLY || gateway_now() < flow->sniff_until) {
        if (flow->scrutiny != SCRUTINY_HTTP_ONLY) {
            worker_wake_at(&flow->worker, flow->sniff_until);
        }
        return true;
    }
    return false;
}

static bool relay_unchecked(struct flow *flow, enum sniffed found, size_t size, const char *name) {
    if (size == 0 && !flow->client.wire.ended) {
        return serve_inward(flow);
    }
    first_line_feed(&flow->first_line, peeked, size);
    flow->may_name_others =
        found == SNIFFED_TLS ? name[0] && strcmp(name, flow->host) != 0
                             : found != SNIFFED_OTHER || flow->first_line.verdict != LINE_IS_OTHER;
    flow->first_line.verdict = LINE_IS_OTHER;
    flow->state = FLOW_RELAYING;
    return true;
}

static bool sniff_client(struct flow *flow) {
    struct wire *client = &flow->client.wire;
    char name[HOST_NAME_SIZE];
    size_t size = peek(client);
    enum sniffed found = sniff(peeked, size, name);
    if (flow->scrutiny == SCRUTINY_NONE) {
        return relay_unchecked(flow, found, size, name);
    }
    switch (found) {
    case SNIFFED_TLS: return check_server_name(flow, name);
    case SNIFFED_MALFORMED_TLS: return give_up(flow, EVENT_REFUSED, "the TLS hello is malformed");
    case SNIFFED_HTTP1:
    case SNIFFED_HTTP2: begin_http(flow, found == SNIFFED_HTTP2); return true;
    case SNIFFED_OTHER: break;
    default:
        if (!client->hung_up && (found == SNIFFED_TOO_LITTLE || may_wait_for_more(flow))) {
            return serve_inward(flow);
        }
        if (found == SNIFFED_TOO_LITTLE && size > 0) {
            flow->state = FLOW_CUT;
            return true;
        }
    }
    if (flow->scrutiny == SCRUTINY_HTTP_ONLY) {
        return give_up(flow, EVENT_REFUSED, "it is not HTTP, which onRequest needs");
    }
    flow->state = FLOW_RELAYING;
    return true;
}

static bool step(struct flow *flow) {
    switch (flow->state) {
    case FLOW_SNIFFING: return sniff_client(flow);
    case FLOW_NAME_ALLOWED: return begin_tls(flow);
    case FLOW_HANDSHAKING: return shake_hands(flow);
    case FLOW_RELAYING: return relay_both_ways(flow);
    case FLOW_HTTP: return http_step(flow);
    default: return false;
    }
}

static void work(struct worker *worker) {
    struct flow *flow = CONTAINER_OF(worker, struct flow, worker);
    int rounds = 0;
    while (rounds < ROUNDS_AT_ONCE && !flow->unlogged && step(flow)) {
        rounds++;
    }
    if (flow->state >= FLOW_OVER && !flow->unlogged) {
        flow_free(flow, flow->state == FLOW_CUT);
    } else if (rounds == ROUNDS_AT_ONCE) {
        worker_wake(worker);
    }
}

void flow_open_to(struct gateway *gateway, int fd, const struct endpoint *destination,
                  enum event_kind question) {
    struct flow *flow = memory_zeroed(sizeof *flow);
    flow->worker = (struct worker){.work = work, .gateway = gateway};
    flow->client.flow = flow;
    flow->destination = *destination;
    TAILQ_INIT(&flow->exchanges);
    subject_add(gateway, &flow->subject, SUBJECT_FLOW);
    if (wire_open(&flow->client.wire, &flow->worker, fd) < 0) {
        flow_free(flow, true);
        return;
    }
    flow->client.wire.readable = flow->client.wire.writable = true;
    flow_report(flow, question, "");
}

void flow_open(struct gateway *gateway, int fd, uint16_t visited_port) {
    struct endpoint destination = {.port = visited_port};
    if (visited_port || endpoint_of_socket(fd, &destination)) {
        flow_open_to(gateway, fd, &destination, visited_port ? EVENT_VISITOR : EVENT_CONNECTION);
    } else {
        close(fd);
    }
}

void flow_admit(struct flow *flow, const char *host, enum scrutiny scrutiny,
                const struct route *route, uint64_t dial_delay_ms) {
    snprintf(flow->host, sizeof flow->host, "%s", host);
    flow->scrutiny = scrutiny;
    flow->dial_at = gateway_now() + dial_delay_ms;
    if (route->address_count > 0) {
        peer_add_server(flow, route);
    }
    flow->state = FLOW_SNIFFING;
    worker_wake(&flow->worker);
}

void flow_admit_visitor(struct flow *flow, int fd) {
    flow_admit(flow, "", SCRUTINY_NONE, &(struct route){0}, 0);
    struct peer *server = peer_add_server(flow, &(struct route){0});
    server->dial.state = DIAL_DONE;
    socket_send_promptly(fd);
    if (wire_open(&server->wire, &flow->worker, fd) < 0) {
        flow_cut(flow);
    }
}

void flow_admit_name(struct flow *flow) {
    flow->state = FLOW_NAME_ALLOWED;
    worker_wake(&flow->worker);
}

void flow_check_names(struct flow *flow) {
    flow->scrutiny = SCRUTINY_NAMES;
    if (flow->may_name_others) {
        flow_report(flow, EVENT_REFUSED, "closed by a new policy: its host names were not checked");
        flow_cut(flow);
    }
}

void flow_cut(struct flow *flow) {
    flow->state = FLOW_CUT;
    worker_wake(&flow->worker);
}

void flow_free(struct flow *flow, bool abrupt) {
    http_end(flow, abrupt);
    relay_free(&flow->outward);
    relay_free(&flow->inward);
    flow_report(flow, EVENT_CLOSED, "");
    subject_remove(flow->worker.gateway, &flow->subject);
    worker_retire(&flow->worker);
    free(flow);
}
