// One TCP connection of the sandbox, from its first byte to its last.
#pragma once

#include "gateway/http.h"
#include "gateway/relay.h"
#include "gateway/sniff.h"

// How far the gateway looks into a connection.
enum scrutiny {
    SCRUTINY_NONE,
    SCRUTINY_NAMES,     // a TLS server name and each plain HTTP request are put to Lua
    SCRUTINY_OPEN,      // TLS is opened as well
    SCRUTINY_HTTP_ONLY, // and what is not HTTP is refused
};

enum flow_state {
    FLOW_ASKING,
    FLOW_SNIFFING,
    FLOW_ASKING_NAME,
    FLOW_NAME_ALLOWED,
    FLOW_HANDSHAKING,
    FLOW_RELAYING,
    FLOW_HTTP,
    FLOW_OVER,
    FLOW_CUT,
};

struct flow {
    struct subject subject;
    struct worker worker;
    enum flow_state state;
    struct endpoint destination;
    enum scrutiny scrutiny;
    char host[HOST_NAME_SIZE]; // the name or address that was asked for, then the server name
    bool may_name_others;      // it went unchecked, and is of a kind that can name a host
    int unlogged;              // refusals and failures that Lua has yet to take
    uint64_t dial_at;
    uint64_t sniff_until;
    struct first_line first_line;
    size_t cleared; // bytes of the first line that were seen, and are still to be relayed

    struct peer client;
    struct peer_list servers; // one at most, unless the flow is HTTP
    struct relay outward;
    struct relay inward;
    TAILQ_HEAD(, exchange) exchanges;
    bool servers_lack_http2;
};

// Takes `fd`. `visited_port` is 0 for a connection that comes from the sandbox.
void flow_open(struct gateway *gateway, int fd, uint16_t visited_port);
void flow_open_to(struct gateway *gateway, int fd, const struct endpoint *destination,
                  enum event_kind question);

// The answers to its questions. A flow without a route must be of SCRUTINY_OPEN or more.
void flow_admit(struct flow *flow, const char *host, enum scrutiny scrutiny,
                const struct route *route, uint64_t dial_delay_ms);
void flow_admit_visitor(struct flow *flow, int fd);
void flow_admit_name(struct flow *flow);
// For a flow that was admitted with SCRUTINY_NONE. It is cut where that comes too late.
void flow_check_names(struct flow *flow);
void flow_cut(struct flow *flow);

// After a refusal or a failure the flow stands still until `flow_note_logged`. So the log has the
// cause by the time that the client fails, and its caller looks there.
void flow_report(struct flow *flow, enum event_kind kind, const char *text);
void flow_note_logged(struct flow *flow);
void flow_free(struct flow *flow, bool abrupt);
