// An HTTP listener: libmicrohttpd, driven from the runtime's loop.
#include "server/listener.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "runtime/binding.h"
#include "server/exchange.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#define LISTENER_CLASS "moonbox.Listener"

enum {
    CONNECTION_MEMORY = 32 << 10, // holds the headers, and then the body in passing
    SURPLUS_CONNECTIONS = 64,     // are accepted past the limit, only to be told so
    MOST_DESCRIPTORS = 65536,
};

struct peer {
    int fd;
    bool surplus;
    bool hung_up;
    struct exchange *exchange;
    LIST_ENTRY(peer) link;
    LIST_ENTRY(peer) departure;
};

struct listener {
    struct MHD_Daemon *daemon;
    uv_poll_t *events;
    uv_timer_t *deadline;
    uv_prepare_t *runner;
    bool run_due;
    // The library does not watch a suspended connection, so this set notices its client leaving.
    int hang_ups;
    uv_poll_t *hang_up_events;
    int port;
    size_t most_peers;
    size_t peer_count;
    size_t exchange_count;
    LIST_HEAD(, peer) peers;
    LIST_HEAD(, peer) departed; // those that have hung up
    STAILQ_HEAD(, exchange) arrivals;
    struct waitlist acceptors;
};

static void on_deadline(uv_timer_t *timer);

// The library waits for edges, and after a short read it expects no more. So it misses an end that
// came with the last bytes, until this raises the edge again.
static void point_out_departures(const struct listener *listener) {
    const struct peer *peer;
    LIST_FOREACH (peer, &listener->departed, departure) {
        if (!peer->exchange || !peer->exchange->body.complete) {
            shutdown(peer->fd, SHUT_RD);
        }
    }
}

static void run(struct listener *listener) {
    listener->run_due = false;
    MHD_run(listener->daemon);
    point_out_departures(listener);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD_get_timeout(listener->daemon, &wait_ms) == MHD_YES) {
        uv_timer_start(listener->deadline, on_deadline, wait_ms, 0);
    } else {
        uv_timer_stop(listener->deadline);
    }
}

static void on_deadline(uv_timer_t *timer) {
    run(timer->data);
}

static void on_events(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    run(poll->data);
}

static void on_prepare(uv_prepare_t *prepare) {
    struct listener *listener = prepare->data;
    if (listener->run_due) {
        run(listener);
    }
}

static void on_hang_ups(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct listener *listener = poll->data;
    listener->run_due = true;
    struct epoll_event batch[64];
    for (int i = epoll_wait(listener->hang_ups, batch, COUNT_OF(batch), 0); i-- > 0;) {
        struct peer *peer = batch[i].data.ptr;
        peer->hung_up = true;
        LIST_INSERT_HEAD(&listener->departed, peer, departure);
        if (peer->exchange) {
            exchange_hang_up(peer->exchange);
        }
    }
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode change) {
    struct listener *listener = context;
    struct peer *peer = *slot;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        epoll_ctl(listener->hang_ups, EPOLL_CTL_DEL, peer->fd, NULL);
        listener->peer_count -= !peer->surplus;
        LIST_REMOVE(peer, link);
        if (peer->hung_up) {
            LIST_REMOVE(peer, departure);
        }
        free(peer);
        return;
    }
    *slot = peer = memory_zeroed(sizeof *peer);
    peer->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    peer->surplus = listener->peer_count >= listener->most_peers;
    listener->peer_count += !peer->surplus;
    LIST_INSERT_HEAD(&listener->peers, peer, link);
    struct epoll_event event = {.events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = peer};
    epoll_ctl(listener->hang_ups, EPOLL_CTL_ADD, peer->fd, &event);
}

static struct peer *peer_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *size, void **slot) {
    (void)version;
    if (*slot) {
        return exchange_advance(*slot, bytes, size);
    }
    struct listener *listener = context;
    struct peer *peer = peer_of(connection);
    *slot = peer->exchange = exchange_new(connection, method, path, &listener->run_due);
    peer->exchange->surplus = peer->surplus;
    peer->exchange->hung_up = peer->hung_up;
    listener->exchange_count++;
    STAILQ_INSERT_TAIL(&listener->arrivals, peer->exchange, next);
    waitlist_wake(&listener->acceptors);
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_RequestTerminationCode reason) {
    (void)reason;
    struct listener *listener = context;
    if (*slot) {
        peer_of(connection)->exchange = NULL;
        listener->exchange_count--;
        exchange_complete(*slot);
        *slot = NULL;
    }
}

static struct listener *check_listener(lua_State *L) {
    return luaL_checkudata(L, 1, LISTENER_CLASS);
}

static int l_accept(lua_State *L) {
    struct listener *listener = check_listener(L);
    for (struct exchange *exchange; (exchange = STAILQ_FIRST(&listener->arrivals));) {
        STAILQ_REMOVE_HEAD(&listener->arrivals, next);
        if (exchange->connection) {
            return exchange_push(L, exchange);
        }
        exchange_close(exchange);
    }
    return listener->daemon ? task_wait(L, &listener->acceptors, l_accept) : 0;
}

static int l_port(lua_State *L) {
    lua_pushinteger(L, check_listener(L)->port);
    return 1;
}

static int l_load(lua_State *L) {
    const struct listener *listener = check_listener(L);
    lua_pushinteger(L, (lua_Integer)listener->peer_count);
    lua_pushinteger(L, (lua_Integer)listener->exchange_count);
    return 2;
}

static int l_refuse_connections(lua_State *L) {
    struct listener *listener = check_listener(L);
    AUTO_CLOSE int fd = listener->daemon ? MHD_quiesce_daemon(listener->daemon) : -1;
    return 0;
}

static int l_close(lua_State *L) {
    struct listener *listener = check_listener(L);
    task_discard_handle(&listener->events);
    task_discard_handle(&listener->hang_up_events);
    task_discard_handle(&listener->deadline);
    task_discard_handle(&listener->runner);
    struct peer *peer;
    LIST_FOREACH (peer, &listener->peers, link) {
        if (peer->exchange) { // the library cannot stop while a connection is suspended
            exchange_resume(peer->exchange);
        }
    }
    if (listener->daemon) {
        MHD_stop_daemon(listener->daemon);
        listener->daemon = NULL;
    }
    fd_close(&listener->hang_ups);
    l_accept(L); // frees the arrivals, whose connections are gone
    waitlist_wake(&listener->acceptors);
    return 0;
}

static int bind_socket(const struct addrinfo *address, int *port) {
    const int on = 1;
    union {
        struct sockaddr any;
        struct sockaddr_in6 in6; // its port lies where that of sockaddr_in does
    } bound = {0};
    AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &bound.any, &(socklen_t){sizeof bound}) < 0) {
        return -1;
    }
    *port = ntohs(bound.in6.sin6_port);
    return fd_take(&fd);
}

static int open_socket(const char *host, const char *service, int *port, struct error *error) {
    struct addrinfo *found;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int result = getaddrinfo(host, service, &hints, &found);
    if (result != 0) {
        return error_set(error, 0, "cannot listen on %s: %s", host, gai_strerror(result));
    }
    int fd = bind_socket(found, port);
    error_from_errno(error, "cannot listen on port %s of %s", service, host);
    freeaddrinfo(found);
    return fd;
}

// Each connection and each sandbox takes a descriptor, and the usual limit is 1024.
static void allow_many_descriptors(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < MOST_DESCRIPTORS) {
        limit.rlim_cur = limit.rlim_max < MOST_DESCRIPTORS ? limit.rlim_max : MOST_DESCRIPTORS;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static uv_poll_t *watch(struct listener *listener, int fd, uv_poll_cb on_ready) {
    uv_poll_t *poll = memory_zeroed(sizeof *poll);
    uv_poll_init(task_loop(), poll, fd);
    poll->data = listener;
    uv_poll_start(poll, UV_READABLE, on_ready);
    return poll;
}

static void join_loop(struct listener *listener) {
    int events = MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    listener->events = watch(listener, events, on_events);
    listener->hang_up_events = watch(listener, listener->hang_ups, on_hang_ups);
    listener->deadline = memory_zeroed(sizeof *listener->deadline);
    listener->runner = memory_zeroed(sizeof *listener->runner);
    uv_timer_init(task_loop(), listener->deadline);
    uv_prepare_init(task_loop(), listener->runner);
    listener->deadline->data = listener->runner->data = listener;
    uv_prepare_start(listener->runner, on_prepare);
    listener->run_due = true;
}

int listener_open(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"accept", l_accept}, {"port", l_port},
        {"load", l_load},     {"refuseConnections", l_refuse_connections},
        {"close", l_close},   {0}};
    const char *host = binding_check_text(L, 1);
    const char *service = binding_check_text(L, 2);
    unsigned most_peers = (unsigned)luaL_checkinteger(L, 3);
    unsigned idle_seconds = (unsigned)luaL_checkinteger(L, 4);
    struct listener *listener = binding_new(L, LISTENER_CLASS, sizeof *listener, 0, methods);
    STAILQ_INIT(&listener->arrivals);
    listener->most_peers = most_peers;
    allow_many_descriptors();
    if ((listener->hang_ups = epoll_create1(EPOLL_CLOEXEC)) < 0) {
        return failure_raise_errno(L, "cannot watch connections");
    }
    struct error error;
    int fd = open_socket(host, service, &listener->port, &error);
    if (fd < 0) {
        return failure_raise_error(L, &error);
    }
    // clang-format off
    listener->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_TURBO | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
        on_request, listener,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, most_peers + SURPLUS_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, listener,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, listener,
        MHD_OPTION_END);
    // clang-format on
    if (!listener->daemon) {
        return failure_raise_errno(L, "cannot start the HTTP server");
    }
    join_loop(listener);
    return 1;
}
