#include "gateway/wire.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <sys/epoll.h>

enum { READ_STEP = 128 << 10 };

static const struct tls_engine *engine(const struct wire *wire) {
    return wire->worker->gateway->tls;
}

static void on_ready(struct watcher *watcher, uint32_t events) {
    struct wire *wire = CONTAINER_OF(watcher, struct wire, watcher);
    wire->broken |= (events & EPOLLERR) != 0;
    wire->hung_up |= (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    wire->readable |= wire->hung_up || (events & EPOLLIN);
    wire->writable |= (events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0;
    worker_wake(wire->worker);
}

int wire_open(struct wire *wire, struct worker *worker, int fd) {
    *wire = (struct wire){.watcher = {on_ready}, .worker = worker, .fd = fd};
    return gateway_watch(worker->gateway, fd, &wire->watcher);
}

void wire_close(struct wire *wire, bool abrupt) {
    if (!wire->worker) {
        return;
    }
    if (wire->tls) {
        engine(wire)->free(wire->tls);
    }
    if (abrupt) {
        setsockopt(wire->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    }
    gateway_close_watched(wire->worker->gateway, &wire->fd);
    buffer_free(&wire->in);
    buffer_free(&wire->out);
    *wire = (struct wire){.fd = -1};
}

void wire_note_read(struct wire *wire, ssize_t count) {
    if (count < 0 && errno == EAGAIN) {
        wire->readable = false;
    } else if (count <= 0) {
        wire->ended = true;
        wire->reset = count < 0;
    }
}

void wire_note_write(struct wire *wire, ssize_t count) {
    if (count < 0 && errno == EAGAIN) {
        wire->writable = false;
    } else if (count < 0) {
        wire->deaf = true;
    }
}

bool wire_fill(struct wire *wire) {
    // Most reads are small, and so need not leave a large block with their connection.
    static char bytes[READ_STEP];
    size_t size = 0;
    while (wire->readable && !wire->ended && size < sizeof bytes) {
        size_t room = sizeof bytes - size;
        ssize_t count = wire->tls ? engine(wire)->read(wire->tls, bytes + size, room)
                                  : recv(wire->fd, bytes + size, room, 0);
        wire_note_read(wire, count);
        size += count > 0 ? (size_t)count : 0;
        if (!wire->tls && !wire->hung_up && size < sizeof bytes) {
            wire->readable = false; // a short read has emptied the socket
        }
    }
    buffer_append(&wire->in, bytes, size);
    return size > 0;
}

bool wire_flush(struct wire *wire) {
    size_t before = buffer_size(&wire->out);
    for (size_t size; wire->writable && !wire->deaf && (size = buffer_size(&wire->out)) > 0;) {
        const char *bytes = buffer_data(&wire->out);
        ssize_t count = wire->tls ? engine(wire)->write(wire->tls, bytes, size)
                                  : send(wire->fd, bytes, size, 0);
        wire_note_write(wire, count);
        buffer_consume(&wire->out, count > 0 ? (size_t)count : 0);
    }
    if (wire->deaf || buffer_size(&wire->out) == 0) {
        buffer_free(&wire->out);
    }
    return buffer_size(&wire->out) < before;
}

bool wire_finish(struct wire *wire) {
    if (wire->deaf || buffer_size(&wire->out) > 0 ||
        (wire->tls && engine(wire)->finish(wire->tls) < 0 && errno == EAGAIN)) {
        return false;
    }
    shutdown(wire->fd, SHUT_WR);
    wire->deaf = true;
    return true;
}

int wire_handshake(struct wire *wire, char problem[TLS_PROBLEM_SIZE]) {
    if (engine(wire)->handshake(wire->tls, problem) < 0) {
        return errno == EAGAIN ? 0 : -1;
    }
    wire->readable = wire->writable = true; // it may have read ahead
    return 1;
}

bool wire_is_http2(const struct wire *wire) {
    return wire->tls && engine(wire)->is_http2(wire->tls);
}

static uint32_t outward_mark;

void socket_set_outward_mark(uint32_t mark) {
    outward_mark = mark;
}

int socket_open_outward(int family, int type) {
    AUTO_CLOSE int fd = socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool failed = fd < 0 || (outward_mark && setsockopt(fd, SOL_SOCKET, SO_MARK, &outward_mark,
                                                        sizeof outward_mark) < 0);
    return failed ? -1 : fd_take(&fd);
}
