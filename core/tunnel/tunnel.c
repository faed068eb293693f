#include "tunnel/tunnel.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "protocol/frame.h"

#include <fcntl.h>
#include <string.h>

enum { READ_STEP = 256 << 10, CONGESTED_SIZE = 4 << 20 };
// Windows bound what waits for an honest peer. This is for one that grants credit and never reads.
enum { MOST_UNSENT = 512 << 20 };

void tunnel_watch(struct tunnel *tunnel, struct tunnel_watch *watch, uint32_t events) {
    if (watch->fd < 0 || watch->events == events) {
        return;
    }
    int operation = events == 0          ? EPOLL_CTL_DEL
                    : watch->events == 0 ? EPOLL_CTL_ADD
                                         : EPOLL_CTL_MOD;
    struct epoll_event event = {.events = events, .data.ptr = watch};
    tunnel->ended |= epoll_ctl(tunnel->epoll, operation, watch->fd, &event) < 0;
    watch->events = events;
}

char *tunnel_reserve(struct tunnel *tunnel, size_t size) {
    return buffer_reserve(&tunnel->unsent, FRAME_HEADER_SIZE + size) + FRAME_HEADER_SIZE;
}

void tunnel_commit(struct tunnel *tunnel, enum tunnel_frame type, uint32_t channel, size_t size) {
    frame_header_encode(buffer_data(&tunnel->unsent) + buffer_size(&tunnel->unsent),
                        (struct frame_header){(uint32_t)size, channel, (uint16_t)type, 0});
    buffer_commit(&tunnel->unsent, FRAME_HEADER_SIZE + size);
    tunnel->ended |= buffer_size(&tunnel->unsent) > MOST_UNSENT;
}

void tunnel_send(struct tunnel *tunnel, enum tunnel_frame type, uint32_t channel, const void *bytes,
                 size_t size) {
    char *payload = tunnel_reserve(tunnel, size);
    if (size > 0) {
        memcpy(payload, bytes, size);
    }
    tunnel_commit(tunnel, type, channel, size);
}

bool tunnel_is_congested(const struct tunnel *tunnel) {
    return buffer_size(&tunnel->unsent) > CONGESTED_SIZE;
}

void tunnel_flush(struct tunnel *tunnel) {
    struct buffer *unsent = &tunnel->unsent;
    if (buffer_size(unsent) > 0) {
        ssize_t count = write(tunnel->output.fd, buffer_data(unsent), buffer_size(unsent));
        tunnel->ended |= count < 0 && errno != EAGAIN;
        buffer_consume(unsent, count > 0 ? (size_t)count : 0);
    }
    tunnel_watch(tunnel, &tunnel->output, buffer_size(unsent) > 0 ? EPOLLOUT : 0);
}

static void on_writable(struct tunnel *tunnel, struct tunnel_watch *watch) {
    (void)tunnel, (void)watch; // every turn ends with a flush
}

// False where no whole frame is there.
static bool handle_frame(struct tunnel *tunnel) {
    struct buffer *received = &tunnel->received;
    struct frame_header header;
    if (buffer_size(received) < FRAME_HEADER_SIZE) {
        return false;
    }
    tunnel->ended |= !frame_header_decode(buffer_data(received), &header);
    if (tunnel->ended || buffer_size(received) - FRAME_HEADER_SIZE < header.size) {
        return false;
    }
    bool is_strands = header.type >= TUNNEL_DATA && header.type <= TUNNEL_RESET;
    tunnel_handler *handler = is_strands ? strand_receive : tunnel->handler;
    if (!handler(tunnel, header.type, header.channel, buffer_data(received) + FRAME_HEADER_SIZE,
                 header.size)) {
        tunnel->ended = true;
    }
    buffer_consume(received, FRAME_HEADER_SIZE + header.size);
    return true;
}

static void on_readable(struct tunnel *tunnel, struct tunnel_watch *watch) {
    ssize_t count = read(watch->fd, buffer_reserve(&tunnel->received, READ_STEP), READ_STEP);
    tunnel->ended |= count == 0 || (count < 0 && errno != EAGAIN);
    buffer_commit(&tunnel->received, count > 0 ? (size_t)count : 0);
    while (handle_frame(tunnel)) {
    }
}

void tunnel_turn(struct tunnel *tunnel, int timeout_ms) {
    struct epoll_event events[64];
    int count = epoll_wait(tunnel->epoll, events, COUNT_OF(events), timeout_ms);
    for (int i = 0; i < count && !tunnel->ended; i++) {
        struct tunnel_watch *watch = events[i].data.ptr;
        if (watch->events) {
            watch->ready(tunnel, watch);
        }
    }
    strands_collect(tunnel);
    tunnel_flush(tunnel);
}

int tunnel_init(struct tunnel *tunnel, int input, int output, bool is_host,
                tunnel_handler *handler) {
    *tunnel = (struct tunnel){.epoll = epoll_create1(EPOLL_CLOEXEC),
                              .input = {.fd = input, .ready = on_readable},
                              .output = {.fd = output, .ready = on_writable},
                              .handler = handler,
                              .next_id = is_host ? 1 : 2};
    tunnel_watch(tunnel, &tunnel->input, EPOLLIN);
    if (tunnel->ended || fcntl(input, F_SETFL, O_NONBLOCK) < 0 ||
        fcntl(output, F_SETFL, O_NONBLOCK) < 0) {
        tunnel_close(tunnel);
        return -1;
    }
    return 0;
}

void tunnel_close(struct tunnel *tunnel) {
    tunnel->ended = true;
    strands_close(tunnel);
    fd_close(&tunnel->input.fd);
    fd_close(&tunnel->output.fd);
    fd_close(&tunnel->epoll);
    buffer_free(&tunnel->received);
    buffer_free(&tunnel->unsent);
}
