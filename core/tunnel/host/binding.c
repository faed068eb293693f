// moonbox.extension.tunnel: the host's end of a tunnel. Bytes move in the event loop's callback,
// and Lua hears only of what begins and ends.
#include "runtime/binding.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "divert/divert.h"
#include "runtime/stream.h"
#include "tunnel/host/tcp_pair.h"
#include "tunnel/tunnel.h"

#include <fcntl.h>

#define TUNNEL_CLASS "moonbox.Tunnel"

enum { DATAGRAMS_AT_ONCE = 64, SOCKET_BUFFER = 1 << 20 };

struct arrival {
    int fd;
    struct endpoint destination;
};

struct host_end {
    struct tunnel tunnel;
    uv_poll_t *poll; // NULL once it is closed
    struct waitlist waiters;
    uint32_t version; // 0 until the container has said it
    struct tunnel_watch datagrams;
    enum { DIVERT_UNASKED, DIVERT_ASKED, DIVERT_ANSWERED } divert;
    char divert_failure[ERROR_TEXT_SIZE];
    struct buffer arrivals;
    int pair_listener;
};

static bool take_arrival(struct host_end *end, struct arrival *arrival) {
    if (buffer_size(&end->arrivals) == 0) {
        return false;
    }
    memcpy(arrival, buffer_data(&end->arrivals), sizeof *arrival);
    buffer_consume(&end->arrivals, sizeof *arrival);
    return true;
}

static void close_end(struct host_end *end) {
    if (end->poll) {
        task_discard_handle(&end->poll);
        tunnel_close(&end->tunnel);
        for (struct arrival arrival; take_arrival(end, &arrival);) {
            close(arrival.fd);
        }
        buffer_free(&end->arrivals);
        fd_close(&end->datagrams.fd);
        fd_close(&end->pair_listener);
        waitlist_wake(&end->waiters);
    }
}

static void on_events(uv_poll_t *poll, int status, int flags) {
    (void)status, (void)flags;
    struct host_end *end = poll->data;
    tunnel_turn(&end->tunnel, 0);
    if (end->tunnel.ended) {
        close_end(end);
    }
}

// For a change that was made outside a turn.
static void settle(struct host_end *end) {
    tunnel_flush(&end->tunnel);
    if (end->tunnel.ended) {
        close_end(end);
    }
}

static bool on_connection(struct host_end *end, uint32_t id, const char *bytes, size_t size) {
    int pair[2] = {-1, -1};
    struct arrival arrival;
    if (end->divert == DIVERT_UNASKED || id % 2 || size != sizeof arrival.destination) {
        return false;
    }
    bool has_room = end->tunnel.strand_count < TUNNEL_MOST_STRANDS &&
                    buffer_size(&end->arrivals) < TUNNEL_MOST_STRANDS * sizeof arrival;
    if (has_room && tcp_pair(&end->pair_listener, pair) == 0) {
        arrival.fd = pair[1];
        memcpy(&arrival.destination, bytes, size);
        buffer_append(&end->arrivals, &arrival, sizeof arrival);
    }
    strand_accept(&end->tunnel, id, pair[0]);
    return true;
}

static bool on_frame(struct tunnel *tunnel, enum tunnel_frame type, uint32_t channel,
                     const char *bytes, size_t size) {
    struct host_end *end = CONTAINER_OF(tunnel, struct host_end, tunnel);
    if (type == TUNNEL_DATAGRAM && size >= sizeof(struct diverted_ends)) {
        send(end->datagrams.fd, bytes, size, MSG_NOSIGNAL); // dropped where there is no room
        return true;
    }
    waitlist_wake(&end->waiters);
    if (type == TUNNEL_READY && end->version == 0) {
        end->version = channel;
        return true;
    }
    if (type == TUNNEL_DIVERT && end->divert == DIVERT_ASKED && size < ERROR_TEXT_SIZE) {
        memcpy(end->divert_failure, bytes, size);
        end->divert = DIVERT_ANSWERED;
        return true;
    }
    return type == TUNNEL_OPEN && on_connection(end, channel, bytes, size);
}

static void on_replies(struct tunnel *tunnel, struct tunnel_watch *watch) {
    const size_t room = sizeof(struct diverted_ends) + LARGEST_DATAGRAM;
    for (int i = 0; i < DATAGRAMS_AT_ONCE; i++) {
        ssize_t size = recv(watch->fd, tunnel_reserve(tunnel, room), room, 0);
        if (size <= 0) {
            tunnel->ended |= size == 0 || errno != EAGAIN; // the gateway has stopped
            return;
        }
        if (!tunnel_is_congested(tunnel)) {
            tunnel_commit(tunnel, TUNNEL_DATAGRAM, 0, (size_t)size);
        }
    }
}

static struct host_end *check_open(lua_State *L) {
    struct host_end *end = luaL_checkudata(L, 1, TUNNEL_CLASS);
    if (!end->poll) {
        failure_raise(L, "not_running", "the connection to the sandbox has ended");
    }
    return end;
}

static int l_greet(lua_State *L) {
    struct host_end *end = check_open(L);
    if (end->version == 0) {
        return task_wait(L, &end->waiters, l_greet);
    }
    lua_pushinteger(L, end->version);
    return 1;
}

static int l_carry(lua_State *L) {
    struct host_end *end = check_open(L);
    int fd = stream_take_fd(stream_check(L, 2));
    fcntl(fd, F_SETFL, O_NONBLOCK);
    strand_open(&end->tunnel, fd, NULL, 0);
    settle(end);
    return 0;
}

static int l_connect(lua_State *L) {
    struct host_end *end = check_open(L);
    uint16_t port = (uint16_t)luaL_checkinteger(L, 2);
    struct stream *stream = stream_push(L);
    int pair[2];
    if (tcp_pair(&end->pair_listener, pair) < 0) {
        return failure_raise_errno(L, "cannot connect on the host's loopback");
    }
    stream->fd = pair[1];
    strand_open(&end->tunnel, pair[0], &port, sizeof port);
    settle(end);
    return 1;
}

// The gateway's end of the datagrams is on top of the stack.
static int await_diversion(lua_State *L) {
    struct host_end *end = check_open(L);
    if (end->divert == DIVERT_ASKED) {
        return task_wait(L, &end->waiters, await_diversion);
    }
    if (end->divert_failure[0]) {
        tunnel_watch(&end->tunnel, &end->datagrams, 0);
        fd_close(&end->datagrams.fd);
        end->divert = DIVERT_UNASKED;
        return failure_raise(L, "capability_unsupported", "%s", end->divert_failure);
    }
    return 1;
}

static int l_divert(lua_State *L) {
    struct host_end *end = check_open(L);
    luaL_argcheck(L, end->divert == DIVERT_UNASKED, 1, "is diverted already");
    struct stream *stream = stream_push(L);
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair) < 0) {
        return failure_raise_errno(L, "cannot make a pair of sockets");
    }
    for (int i = 0; i < 2; i++) {
        setsockopt(pair[i], SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int));
    }
    stream->fd = pair[1];
    end->datagrams = (struct tunnel_watch){pair[0], 0, on_replies};
    end->divert = DIVERT_ASKED;
    memset(end->divert_failure, 0, sizeof end->divert_failure);
    tunnel_watch(&end->tunnel, &end->datagrams, EPOLLIN);
    tunnel_send(&end->tunnel, TUNNEL_DIVERT, 0, NULL, 0);
    settle(end);
    return await_diversion(L);
}

static int l_next(lua_State *L) {
    struct host_end *end = luaL_checkudata(L, 1, TUNNEL_CLASS);
    if (buffer_size(&end->arrivals) == 0) {
        return end->poll ? task_wait(L, &end->waiters, l_next) : 0;
    }
    struct stream *stream = stream_push(L);
    struct arrival arrival;
    take_arrival(end, &arrival);
    stream->fd = arrival.fd;
    lua_pushlstring(L, (const char *)&arrival.destination, sizeof arrival.destination);
    return 2;
}

static int l_wait(lua_State *L) {
    struct host_end *end = luaL_checkudata(L, 1, TUNNEL_CLASS);
    return end->poll ? task_wait(L, &end->waiters, l_wait) : 0;
}

static int l_is_open(lua_State *L) {
    lua_pushboolean(L, ((struct host_end *)luaL_checkudata(L, 1, TUNNEL_CLASS))->poll != NULL);
    return 1;
}

static int l_close(lua_State *L) {
    close_end(luaL_checkudata(L, 1, TUNNEL_CLASS));
    return 0;
}

static int l_new(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"greet", l_greet},   {"carry", l_carry}, {"connect", l_connect},
        {"divert", l_divert}, {"next", l_next},   {"isOpen", l_is_open},
        {"wait", l_wait},     {"close", l_close}, {0}};
    struct stream *stream = stream_check(L, 1);
    struct host_end *end = binding_new(L, TUNNEL_CLASS, sizeof *end, 0, methods);
    end->datagrams.fd = end->pair_listener = -1;
    int fd = stream_take_fd(stream);
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int));
    if (tunnel_init(&end->tunnel, fd, fcntl(fd, F_DUPFD_CLOEXEC, 0), true, on_frame) < 0) {
        return failure_raise_errno(L, "cannot start a tunnel");
    }
    uv_poll_t *poll = memory_zeroed(sizeof *poll);
    if (uv_poll_init(task_loop(), poll, end->tunnel.epoll) < 0) {
        free(poll);
        tunnel_close(&end->tunnel);
        return failure_raise(L, "unavailable", "cannot watch a tunnel");
    }
    poll->data = end;
    end->poll = poll;
    uv_poll_start(poll, UV_READABLE, on_events);
    return 1;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"new", l_new}, {0}};
    luaL_newlib(L, functions);
    binding_set_integer(L, "version", TUNNEL_VERSION);
    return 1;
}
