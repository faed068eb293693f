// Connects to a server: each address in turn, then a proxy's tunnel, then TLS.
#pragma once

#include "gateway/wire.h"

enum { MOST_ADDRESSES = 8 };

// Zeroed means no route. Its texts are its own.
struct route {
    struct in6_addr addresses[MOST_ADDRESSES];
    size_t address_count;
    uint16_t port;
    char *key;    // equal for routes that can share a connection
    char *tunnel; // the request to send first, where the addresses are a proxy's
    char *tls;    // the host that the server must prove to be; NULL for no TLS
    bool http2;   // the server may choose HTTP/2
};

void route_free(struct route *route);
void route_copy(struct route *to, const struct route *from);

enum dial_state { DIAL_UNSTARTED, DIAL_TCP, DIAL_TUNNEL, DIAL_TLS, DIAL_DONE, DIAL_FAILED };

struct dial {
    struct route route;
    enum dial_state state;
    size_t tried;
    uint64_t deadline;
    char problem[TLS_PROBLEM_SIZE];
};

// Goes as far as it can without waiting. Returns whether the state changed.
bool dial_step(struct dial *dial, struct wire *wire, struct worker *worker);
