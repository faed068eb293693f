// A tunnel carries many connections, its strands, over one byte stream between the host and a
// container. Each strand has its own window, so none holds up another. Frames have the header of
// protocol/frame.h, with a strand's number as the channel. Either end takes the other to be
// hostile.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/queue.h>

enum { TUNNEL_VERSION = 1, TUNNEL_MOST_STRANDS = 2048, TUNNEL_BUCKETS = 256 };

enum tunnel_frame {
    TUNNEL_READY, // from the container, first: its version as the channel
    TUNNEL_OPEN,  // from the host: a port, or nothing for the guest. To it: an endpoint.
    TUNNEL_DATA,
    TUNNEL_CREDIT, // a number of bytes, as a uint32_t
    TUNNEL_END,    // no more data in this direction
    TUNNEL_RESET,
    TUNNEL_DIVERT,   // from the host: catch the container's traffic. To it: the failure, if any.
    TUNNEL_DATAGRAM, // `diverted_ends`, then the bytes
};

struct tunnel;

struct tunnel_watch {
    int fd;
    uint32_t events; // what is asked for now
    void (*ready)(struct tunnel *tunnel, struct tunnel_watch *watch);
};

// Gets the frames that are not about an existing strand. False ends the tunnel.
typedef bool tunnel_handler(struct tunnel *tunnel, enum tunnel_frame type, uint32_t channel,
                            const char *bytes, size_t size);

struct tunnel {
    int epoll; // readable whenever tunnel_turn has work
    struct tunnel_watch input;
    struct tunnel_watch output;
    struct buffer received;
    struct buffer unsent;
    tunnel_handler *handler;
    bool ended;
    uint32_t next_id; // the host's are odd
    size_t strand_count;
    LIST_HEAD(, strand) strands[TUNNEL_BUCKETS];
    LIST_HEAD(, strand) finished;
};

// tunnel.c
// Takes both descriptors, which must differ, also where it fails.
int tunnel_init(struct tunnel *tunnel, int input, int output, bool is_host,
                tunnel_handler *handler);
void tunnel_close(struct tunnel *tunnel);

// Handles what has happened or happens within the time, which may be -1. Then flushes.
void tunnel_turn(struct tunnel *tunnel, int timeout_ms);
void tunnel_flush(struct tunnel *tunnel);

// With no events the descriptor is left out altogether, so that a hang-up does not report either.
void tunnel_watch(struct tunnel *tunnel, struct tunnel_watch *watch, uint32_t events);

void tunnel_send(struct tunnel *tunnel, enum tunnel_frame type, uint32_t channel, const void *bytes,
                 size_t size);

// A frame is filled in place: reserve, write up to `size` bytes, commit.
char *tunnel_reserve(struct tunnel *tunnel, size_t size);
void tunnel_commit(struct tunnel *tunnel, enum tunnel_frame type, uint32_t channel, size_t size);

// Whether datagrams should be dropped, since the stream does not keep up.
bool tunnel_is_congested(const struct tunnel *tunnel);

// strand.c
// Both take a nonblocking socket. Given -1, or with too many strands, they refuse the connection.
void strand_open(struct tunnel *tunnel, int fd, const void *target, size_t size);
void strand_accept(struct tunnel *tunnel, uint32_t id, int fd);

// Sends one byte ahead of what a new strand's socket gives, as a sign that it is connected.
void strand_confirm(struct tunnel *tunnel, uint32_t id);

// False for a frame that breaks the rules.
bool strand_receive(struct tunnel *tunnel, enum tunnel_frame type, uint32_t id, const char *bytes,
                    size_t size);
void strands_collect(struct tunnel *tunnel);
void strands_close(struct tunnel *tunnel);

// inside.c
// The container's end, on standard input and output. Callers get to the socket at `address`.
// With a `role`, which is a socket's address too, it ends the earlier tunnel that had that.
_Noreturn void tunnel_serve(const char *address, const char *role);
