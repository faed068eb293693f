// One connection of a tunnel. A half-close and a reset arrive as what they are, after all the data.
#include "base/cleanup.h"
#include "base/memory.h"
#include "tunnel/tunnel.h"

#include <string.h>
#include <sys/socket.h>

// The container decides how many of its own there are, so those may hold less.
enum { HOST_WINDOW = 1 << 20, CONTAINER_WINDOW = 256 << 10, READ_STEP = 128 << 10 };

struct strand {
    struct tunnel_watch watch;
    uint32_t id;
    size_t credit; // bytes that the peer is ready to take
    size_t owed;   // bytes that were passed on, and not yet credited to the peer
    struct buffer unwritten;
    bool sent_end;
    bool got_end;
    bool got_reset;
    bool deaf; // writing has failed; what can still be read goes before the reset
    LIST_ENTRY(strand) link;
};

static size_t window_of(uint32_t id) {
    return id % 2 ? HOST_WINDOW : CONTAINER_WINDOW;
}

static struct strand *find(const struct tunnel *tunnel, uint32_t id) {
    struct strand *strand = LIST_FIRST(&tunnel->strands[id % TUNNEL_BUCKETS]);
    while (strand && strand->id != id) {
        strand = LIST_NEXT(strand, link);
    }
    return strand;
}

static void close_abruptly(int fd) {
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    fd_close(&fd);
}

// It is freed after the turn, in which an event for it may still be waiting.
static void finish(struct tunnel *tunnel, struct strand *strand, bool abrupt) {
    tunnel_watch(tunnel, &strand->watch, 0);
    if (abrupt) {
        close_abruptly(fd_take(&strand->watch.fd));
    }
    fd_close(&strand->watch.fd);
    buffer_free(&strand->unwritten);
    LIST_REMOVE(strand, link);
    LIST_INSERT_HEAD(&tunnel->finished, strand, link);
    tunnel->strand_count--;
}

static void reset(struct tunnel *tunnel, struct strand *strand) {
    tunnel_send(tunnel, TUNNEL_RESET, strand->id, NULL, 0);
    finish(tunnel, strand, true);
}

static void review(struct tunnel *tunnel, struct strand *strand) {
    bool is_drained = buffer_size(&strand->unwritten) == 0;
    if (strand->deaf && strand->sent_end) {
        reset(tunnel, strand);
    } else if (is_drained && (strand->got_reset || (strand->got_end && strand->sent_end))) {
        finish(tunnel, strand, strand->got_reset);
    } else {
        bool reads = strand->credit > 0 && !strand->sent_end && !strand->got_reset;
        tunnel_watch(tunnel, &strand->watch, (reads ? EPOLLIN : 0) | (is_drained ? 0 : EPOLLOUT));
    }
}

// Returns how many bytes are dealt with.
static size_t pass_on(struct tunnel *tunnel, struct strand *strand, const char *bytes,
                      size_t size) {
    ssize_t count = strand->deaf ? -1 : send(strand->watch.fd, bytes, size, MSG_NOSIGNAL);
    if (count < 0) {
        strand->deaf = strand->deaf || errno != EAGAIN;
        return strand->deaf ? size : 0;
    }
    strand->owed += (size_t)count;
    if (strand->owed >= window_of(strand->id) / 4) {
        tunnel_send(tunnel, TUNNEL_CREDIT, strand->id, &(uint32_t){(uint32_t)strand->owed},
                    sizeof(uint32_t));
        strand->owed = 0;
    }
    return (size_t)count;
}

static void drain(struct tunnel *tunnel, struct strand *strand) {
    struct buffer *unwritten = &strand->unwritten;
    if (buffer_size(unwritten) > 0) {
        buffer_consume(unwritten,
                       pass_on(tunnel, strand, buffer_data(unwritten), buffer_size(unwritten)));
    }
    if (buffer_size(unwritten) == 0) {
        buffer_free(unwritten);
        if (strand->got_end) {
            shutdown(strand->watch.fd, SHUT_WR);
        }
    }
}

static void on_ready(struct tunnel *tunnel, struct tunnel_watch *watch) {
    struct strand *strand = CONTAINER_OF(watch, struct strand, watch);
    if (watch->events & EPOLLOUT) {
        drain(tunnel, strand);
    }
    if (watch->events & EPOLLIN) {
        size_t room = strand->credit < READ_STEP ? strand->credit : READ_STEP;
        ssize_t count = recv(watch->fd, tunnel_reserve(tunnel, room), room, 0);
        if (count < 0 ? errno != EAGAIN : count == 0 && strand->deaf) {
            reset(tunnel, strand);
            return;
        }
        if (count >= 0) {
            tunnel_commit(tunnel, count ? TUNNEL_DATA : TUNNEL_END, strand->id, (size_t)count);
            strand->credit -= (size_t)count;
            strand->sent_end = count == 0;
        }
    }
    review(tunnel, strand);
}

static bool add(struct tunnel *tunnel, uint32_t id, int fd) {
    if (fd < 0) {
        return false;
    }
    if (tunnel->strand_count >= TUNNEL_MOST_STRANDS || find(tunnel, id)) {
        close_abruptly(fd);
        return false;
    }
    struct strand *strand = memory_zeroed(sizeof *strand);
    *strand = (struct strand){.watch = {fd, 0, on_ready}, .id = id, .credit = window_of(id)};
    LIST_INSERT_HEAD(&tunnel->strands[id % TUNNEL_BUCKETS], strand, link);
    tunnel->strand_count++;
    review(tunnel, strand);
    return true;
}

void strand_open(struct tunnel *tunnel, int fd, const void *target, size_t size) {
    uint32_t id = tunnel->next_id;
    tunnel->next_id += 2;
    if (add(tunnel, id, fd)) {
        tunnel_send(tunnel, TUNNEL_OPEN, id, target, size);
    }
}

void strand_accept(struct tunnel *tunnel, uint32_t id, int fd) {
    if (!add(tunnel, id, fd)) {
        tunnel_send(tunnel, TUNNEL_RESET, id, NULL, 0);
    }
}

void strand_confirm(struct tunnel *tunnel, uint32_t id) {
    struct strand *strand = find(tunnel, id);
    if (strand) {
        tunnel_send(tunnel, TUNNEL_DATA, id, "+", 1);
        strand->credit--;
    }
}

static bool take_data(struct tunnel *tunnel, struct strand *strand, const char *bytes,
                      size_t size) {
    size_t held = buffer_size(&strand->unwritten);
    if (strand->got_end || held + size > window_of(strand->id)) {
        return false;
    }
    size_t passed = held == 0 ? pass_on(tunnel, strand, bytes, size) : 0;
    if (passed < size) {
        buffer_append(&strand->unwritten, bytes + passed, size - passed);
    }
    return true;
}

static bool take_credit(struct strand *strand, const char *bytes, size_t size) {
    uint32_t granted;
    if (size != sizeof granted) {
        return false;
    }
    memcpy(&granted, bytes, size);
    strand->credit += granted;
    return strand->credit <= window_of(strand->id);
}

bool strand_receive(struct tunnel *tunnel, enum tunnel_frame type, uint32_t id, const char *bytes,
                    size_t size) {
    struct strand *strand = find(tunnel, id);
    if (!strand) {
        return true; // it was sent before the peer heard of the end
    }
    bool is_valid = true;
    if (type == TUNNEL_DATA) {
        is_valid = take_data(tunnel, strand, bytes, size);
    } else if (type == TUNNEL_CREDIT) {
        is_valid = take_credit(strand, bytes, size);
    } else {
        *(type == TUNNEL_END ? &strand->got_end : &strand->got_reset) = true;
        drain(tunnel, strand);
    }
    review(tunnel, strand);
    return is_valid;
}

void strands_collect(struct tunnel *tunnel) {
    struct strand *strand = LIST_FIRST(&tunnel->finished);
    LIST_INIT(&tunnel->finished);
    for (struct strand *next; strand; strand = next) {
        next = LIST_NEXT(strand, link);
        free(strand);
    }
}

void strands_close(struct tunnel *tunnel) {
    for (size_t i = 0; i < TUNNEL_BUCKETS; i++) {
        while (!LIST_EMPTY(&tunnel->strands[i])) {
            finish(tunnel, LIST_FIRST(&tunnel->strands[i]), true);
        }
    }
    strands_collect(tunnel);
}
