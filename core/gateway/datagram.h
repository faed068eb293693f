// UDP from the sandbox: its DNS queries, and everything else.
#pragma once

#include "base/dns.h"
#include "gateway/gateway.h"

// Who sent a datagram, to where, and so how to reply.
struct datagram_ends {
    struct datagram_entrance *entrance;
    struct endpoint source;
    struct endpoint destination;
};

struct lookup {
    struct subject subject;
    struct datagram_ends ends;
    struct dns_query query;
};

struct datagram_flow {
    struct subject subject;
    struct watcher watcher;
    struct worker worker;
    struct datagram_ends ends;
    enum { DATAGRAMS_ASKING, DATAGRAMS_PASSING, DATAGRAMS_DROPPED } state;
    int fd;
    struct buffer held; // while asking: each datagram after its size
    uint64_t expires;
    LIST_ENTRY(datagram_flow) link;
};

// Takes a transparent socket that gets the sandbox's datagrams, and a raw one that can reply from
// any address. With a `raw_fd` of -1 they come through a tunnel, each after its `diverted_ends`.
int datagrams_open(struct gateway *gateway, int fd, int raw_fd);
void datagrams_close(struct gateway *gateway);

// With no `server` its datagrams are dropped.
void datagram_flow_answer(struct datagram_flow *flow, const struct endpoint *server);

// Sends the reply under the query's id, and frees the look-up.
void lookup_answer(struct gateway *gateway, struct lookup *lookup, const uint8_t *bytes,
                   size_t size);
