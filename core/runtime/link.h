// The caller's end of a connection to a guest. link.c moves frames; link_channel.c gives them to
// Lua. Every byte that arrives is hostile: a guest that breaks a rule loses its link.
#pragma once

#include "protocol/frame.h"
#include "runtime/task.h"

struct packet {
    STAILQ_ENTRY(packet) next;
    struct frame_header header;
    size_t done; // bytes received while it arrives, then bytes delivered
    char payload[];
};

struct link_channel {
    struct link *link; // NULL once either side has closed
    uint32_t id;
    size_t window;
    size_t queued;
    size_t uncredited;
    const char *problem; // why the link ended under it
    STAILQ_HEAD(, packet) packets;
    struct waitlist receivers;
    TAILQ_ENTRY(link_channel) sibling;
};

struct link {
    int fd;
    uv_poll_t *poll;
    int events;
    int64_t version; // 0 until the guest has said hello
    const char *problem;
    uint32_t last_channel;
    struct buffer staged;
    size_t staging_step;
    struct packet *arriving;
    struct buffer unsent;
    struct waitlist waiters;             // for the hello, or for room to send
    TAILQ_HEAD(, link_channel) channels; // oldest first, as answers mostly come
    bool flush_due;
    LIST_ENTRY(link) due;
};

void link_flush(struct link *link);

// Leaves what is unsent until the loop is about to sleep, where it may share a write.
void link_flush_soon(struct link *link);

struct link *link_check(lua_State *L, int index);
int link_raise(lua_State *L, const char *problem);
int link_open_channel(lua_State *L);
