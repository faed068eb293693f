// Puts each request to Lua, and finds it a connection to its server.
#include "base/memory.h"
#include "gateway/flow.h"

#include <stdlib.h>

struct peer *peer_add_server(struct flow *flow, const struct route *route) {
    struct peer *server = memory_zeroed(sizeof *server);
    server->flow = flow;
    server->side = SERVER;
    route_copy(&server->dial.route, route);
    LIST_INSERT_HEAD(&flow->servers, server, link);
    return server;
}

void peer_free(struct peer *peer, bool abrupt) {
    if (peer->codec) {
        peer->codec->free(peer);
    }
    for (struct exchange *exchange = TAILQ_FIRST(&peer->flow->exchanges); exchange;
         exchange = TAILQ_NEXT(exchange, link)) {
        if (exchange->peers[peer->side] == peer) {
            exchange_detach(exchange, peer->side);
        }
    }
    wire_close(&peer->wire, abrupt);
    route_free(&peer->dial.route);
    if (peer->side == SERVER) {
        LIST_REMOVE(peer, link);
        free(peer);
    }
}

static void open_codec(struct peer *peer, bool http2) {
    peer->codec = http2 ? &http2_codec : &http1_codec;
    peer->codec->open(peer);
}

void http_begin(struct flow *flow, bool http2) {
    open_codec(&flow->client, http2);
}

void http_end(struct flow *flow, bool abrupt) {
    peer_free(&flow->client, abrupt);
    for (struct peer *next, *server = LIST_FIRST(&flow->servers); server; server = next) {
        next = LIST_NEXT(server, link);
        peer_free(server, abrupt);
    }
    for (struct exchange *next, *exchange = TAILQ_FIRST(&flow->exchanges); exchange;
         exchange = next) {
        next = TAILQ_NEXT(exchange, link);
        exchange_free(exchange);
    }
}

static bool goes_to(const struct exchange *exchange, const struct peer *server) {
    const char *key = server->dial.route.key;
    return exchange->route.key && key && strcmp(exchange->route.key, key) == 0;
}

static void fail_those_waiting(struct peer *server) {
    for (struct exchange *exchange = TAILQ_FIRST(&server->flow->exchanges); exchange;
         exchange = TAILQ_NEXT(exchange, link)) {
        if (goes_to(exchange, server)) {
            flow_report(server->flow, EVENT_FAILED, server->dial.problem);
            exchange_respond(exchange, 502, server->dial.problem);
        }
    }
}

static bool dial_server(struct peer *server) {
    struct flow *flow = server->flow;
    struct dial *dial = &server->dial;
    if (dial->state == DIAL_UNSTARTED && !server->claimed) {
        return false;
    }
    bool changed = dial_step(dial, &server->wire, &flow->worker);
    if (dial->state == DIAL_FAILED) {
        fail_those_waiting(server);
        server->over = true;
    } else if (dial->state == DIAL_DONE) {
        // Without TLS to ask through, a client that spoke HTTP/2 knows that the server does.
        bool http2 =
            dial->route.tls ? wire_is_http2(&server->wire) : flow->client.codec == &http2_codec;
        flow->servers_lack_http2 = !http2;
        open_codec(server, http2);
        return true;
    }
    return changed;
}

// One connection in the making serves all that wait for it, until it turns out to be HTTP/1.
static bool find_server(struct exchange *exchange) {
    struct flow *flow = exchange->flow;
    struct peer *coming = NULL;
    for (struct peer *server = LIST_FIRST(&flow->servers); server;
         server = LIST_NEXT(server, link)) {
        if (server->over || !goes_to(exchange, server)) {
            continue;
        }
        if (server->codec && server->codec->has_room(server)) {
            route_free(&exchange->route);
            exchange->peers[SERVER] = server;
            server->served++;
            server->codec->attach(server, exchange);
            return true;
        }
        if (!server->codec && !(server->claimed && flow->servers_lack_http2)) {
            coming = server;
        }
    }
    coming = coming ? coming : peer_add_server(flow, &exchange->route);
    coming->claimed = true;
    return coming->dial.state == DIAL_UNSTARTED;
}

static bool step_exchange(struct exchange *exchange) {
    struct http_message *request = &exchange->from[CLIENT];
    if (!exchange->peers[CLIENT] && !exchange->peers[SERVER]) {
        exchange_free(exchange);
        return true;
    }
    if (request->head_read && !exchange->asked) {
        exchange->asked = true;
        gateway_tell(exchange->flow->worker.gateway, EVENT_REQUEST, exchange->subject.id, "");
    }
    if (!exchange->peers[SERVER] && exchange->from[SERVER].ended) {
        bool had_any = buffer_size(&request->body) > 0;
        buffer_free(&request->body); // nobody is left to take it
        return had_any;
    }
    return exchange->route.key && find_server(exchange);
}

bool http_step(struct flow *flow) {
    bool changed = flow->client.codec->step(&flow->client);
    if (flow->client.over) {
        flow->state = flow->client.abrupt ? FLOW_CUT : FLOW_OVER;
        return true;
    }
    for (struct peer *server = LIST_FIRST(&flow->servers); server;
         server = LIST_NEXT(server, link)) {
        changed |= !server->codec && dial_server(server);
        server->claimed = false;
    }
    for (struct exchange *next, *exchange = TAILQ_FIRST(&flow->exchanges); exchange;
         exchange = next) {
        next = TAILQ_NEXT(exchange, link);
        changed |= step_exchange(exchange);
    }
    for (struct peer *next, *server = LIST_FIRST(&flow->servers); server; server = next) {
        next = LIST_NEXT(server, link);
        changed |= server->codec && server->codec->step(server);
        if (server->over) {
            // The client hears of it as it would directly, since it may be reading to the end.
            flow->client.closes |= server->served > 0;
            peer_free(server, server->abrupt);
            changed = true;
        }
    }
    return changed;
}
