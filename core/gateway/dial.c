#include "gateway/dial.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <netinet/tcp.h>
#include <stdio.h>

enum {
    PROBE_AFTER_SECONDS = 60,
    PATIENCE_MS = 30000,
    PATIENCE_WITH_MORE_ADDRESSES_MS = 2000,
    LARGEST_PROXY_REPLY = 16 << 10
};

void route_free(struct route *route) {
    free(route->key);
    free(route->tunnel);
    free(route->tls);
    *route = (struct route){0};
}

static char *copy_if_set(const char *text) {
    return text ? memory_copy_text(text) : NULL;
}

void route_copy(struct route *to, const struct route *from) {
    *to = *from;
    to->key = copy_if_set(from->key);
    to->tunnel = copy_if_set(from->tunnel);
    to->tls = copy_if_set(from->tls);
}

static void fail(struct dial *dial, const char *problem) {
    snprintf(dial->problem, sizeof dial->problem, "%s", problem);
    dial->state = DIAL_FAILED;
}

// The client's own probes end at the gateway.
static void keep_alive(int fd) {
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){PROBE_AFTER_SECONDS}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
}

static void try_next_address(struct dial *dial, struct wire *wire, struct worker *worker,
                             int last_error) {
    const struct route *route = &dial->route;
    while (dial->tried < route->address_count) {
        wire_close(wire, false);
        struct endpoint server = {route->addresses[dial->tried++], route->port};
        union socket_address address;
        socklen_t size = endpoint_to_socket(&server, &address);
        AUTO_CLOSE int fd = socket_open_outward(address.any.sa_family, SOCK_STREAM);
        if (fd >= 0 && (connect(fd, &address.any, size) == 0 || errno == EINPROGRESS) &&
            wire_open(wire, worker, fd_take(&fd)) == 0) {
            socket_send_promptly(wire->fd);
            keep_alive(wire->fd);
            bool is_last = dial->tried == route->address_count;
            dial->deadline =
                gateway_now() + (is_last ? PATIENCE_MS : PATIENCE_WITH_MORE_ADDRESSES_MS);
            dial->state = DIAL_TCP;
            return;
        }
        last_error = errno;
    }
    snprintf(dial->problem, sizeof dial->problem, "cannot connect%s: %s",
             route->tunnel ? " to the proxy" : "", strerror(last_error));
    dial->state = DIAL_FAILED;
}

static void begin_tls(struct dial *dial, struct wire *wire) {
    const struct tls_engine *engine = wire->worker->gateway->tls;
    dial->state = dial->route.tls ? DIAL_TLS : DIAL_DONE;
    if (dial->route.tls) {
        wire->tls =
            engine ? engine->connect(engine, wire->fd, dial->route.tls, dial->route.http2) : NULL;
        if (!wire->tls) {
            fail(dial, "cannot start TLS");
        }
    }
}

static void await_connection(struct dial *dial, struct wire *wire, struct worker *worker) {
    int number = gateway_now() >= dial->deadline && !wire->writable ? ETIMEDOUT : 0;
    if (wire->broken) {
        getsockopt(wire->fd, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){sizeof number});
    }
    // A reset means that it was connected, and what the server said first can still be read.
    if (number != 0 && number != ECONNRESET && number != EPIPE) {
        try_next_address(dial, wire, worker, number);
    } else if (wire->writable) {
        dial->deadline = gateway_now() + PATIENCE_MS;
        if (dial->route.tunnel) {
            buffer_append_text(&wire->out, dial->route.tunnel);
            dial->state = DIAL_TUNNEL;
        } else {
            begin_tls(dial, wire);
        }
    }
}

// What follows the reply is the server's, and stays in the socket.
static void await_tunnel(struct dial *dial, struct wire *wire) {
    char reply[LARGEST_PROXY_REPLY];
    wire_flush(wire);
    ssize_t count = recv(wire->fd, reply, sizeof reply, MSG_PEEK);
    const char *end = count > 0 ? memmem(reply, (size_t)count, "\r\n\r\n", 4) : NULL;
    if (!end) {
        if (wire->hung_up || count == sizeof reply) {
            fail(dial, "the proxy gave no answer");
        }
        return;
    }
    size_t size = (size_t)(end - reply) + 4;
    const char *space = memchr(reply, ' ', size);
    long status = space && end - space > 3 ? strtol(space, NULL, 10) : 0;
    if (status / 100 == 2 && recv(wire->fd, reply, size, 0) == (ssize_t)size) {
        begin_tls(dial, wire);
    } else {
        snprintf(dial->problem, sizeof dial->problem, "the proxy answered %ld", status);
        dial->state = DIAL_FAILED;
    }
}

bool dial_step(struct dial *dial, struct wire *wire, struct worker *worker) {
    enum dial_state before = dial->state;
    if (dial->state == DIAL_UNSTARTED) {
        try_next_address(dial, wire, worker, EHOSTUNREACH);
    }
    if (dial->state == DIAL_TCP) {
        await_connection(dial, wire, worker);
    }
    if (dial->state == DIAL_TUNNEL) {
        await_tunnel(dial, wire);
    }
    if (dial->state == DIAL_TLS) {
        int result = wire_handshake(wire, dial->problem);
        dial->state = result > 0 ? DIAL_DONE : result < 0 ? DIAL_FAILED : DIAL_TLS;
    }
    if (dial->state < DIAL_DONE && gateway_now() >= dial->deadline) {
        fail(dial, "the server took too long to answer");
    } else if (dial->state < DIAL_DONE) {
        worker_wake_at(worker, dial->deadline);
    }
    return dial->state != before;
}
