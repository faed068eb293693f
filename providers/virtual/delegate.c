// A request about a file of a Lua filesystem has to wait for the host, which the guest must never
// do. So a fork of the guest serves that one request, and the guest passes its frames on.
#include "base/cleanup.h"
#include "base/memory.h"
#include "guest/loop.h"
#include "guest/machine.h"
#include "virtual/host_files.h"
#include "virtual/lua_mount.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

struct delegate {
    struct watch socket;
    struct channel *channel;
    pid_t pid;
    struct buffer unsent;
    struct buffer received;
    size_t uploaded;
};

static bool is_delegate;

static _Noreturn void serve(int socket, request_handler *const *handlers) {
    is_delegate = true;
    dup2(socket, STDIN_FILENO);
    dup2(socket, STDOUT_FILENO);
    closefrom(STDERR_FILENO + 1);
    connections_abandon();
    if (loop_start_afresh() >= 0) {
        connection_open(STDIN_FILENO, STDOUT_FILENO, handlers);
        while (connections_flush() > 0) {
            loop_turn();
        }
    }
    _exit(EXIT_SUCCESS);
}

// Its window has no end: it is held back by not being read.
static void watch_delegate(struct channel *channel) {
    struct delegate *delegate = channel->state;
    watch_set(&delegate->socket, (channel_room(channel) > 0 ? EPOLLIN : 0) |
                                     (buffer_size(&delegate->unsent) > 0 ? EPOLLOUT : 0));
}

// False once the request has had its last frame.
static bool pass_frames_on(struct delegate *delegate) {
    struct buffer *received = &delegate->received;
    struct frame_header header;
    while (buffer_size(received) >= FRAME_HEADER_SIZE &&
           frame_header_decode(buffer_data(received), &header) &&
           buffer_size(received) - FRAME_HEADER_SIZE >= header.size) {
        if (header.type != FRAME_HELLO) {
            struct frame_writer frame = channel_begin(delegate->channel, header.type);
            buffer_append(frame.buffer, buffer_data(received) + FRAME_HEADER_SIZE, header.size);
            channel_send(delegate->channel, &frame);
        }
        if (header.type == FRAME_DONE || header.type == FRAME_FAIL) {
            return false;
        }
        buffer_consume(received, FRAME_HEADER_SIZE + header.size);
    }
    return true;
}

static void on_socket(struct watch *watch) {
    struct delegate *delegate = CONTAINER_OF(watch, struct delegate, socket);
    struct channel *channel = delegate->channel;
    struct buffer *unsent = &delegate->unsent;
    ssize_t count = send(watch->fd, buffer_data(unsent), buffer_size(unsent), MSG_NOSIGNAL);
    buffer_consume(unsent, count >= 0 ? (size_t)count : errno == EAGAIN ? 0 : buffer_size(unsent));
    size_t room = channel_room(channel);
    if (room > 0) {
        count = read(watch->fd, buffer_reserve(&delegate->received, room), room);
        if (count == 0 || (count < 0 && errno != EAGAIN)) {
            channel_refuse(channel, "io_failed", "the operation's process was killed");
            return;
        }
        buffer_commit(&delegate->received, count < 0 ? 0 : (size_t)count);
    }
    if (pass_frames_on(delegate)) {
        watch_delegate(channel);
    } else {
        channel_close(channel);
    }
}

static void receive(struct channel *channel, const char *bytes, size_t size) {
    struct delegate *delegate = channel->state;
    delegate->uploaded += size;
    if (delegate->uploaded > HOST_FILE_MOST_BYTES) {
        channel_refuse(channel, "io_failed", "a file of a Lua filesystem has a limit of %d MiB",
                       HOST_FILE_MOST_BYTES >> 20);
        return;
    }
    struct frame_writer frame =
        frame_begin(&delegate->unsent, bytes ? FRAME_DATA : FRAME_END, channel->id);
    buffer_append(frame.buffer, bytes, bytes ? size : 0);
    frame_end(&frame);
    watch_delegate(channel);
}

static void release(struct channel *channel) {
    struct delegate *delegate = channel->state;
    // While the socket has a peer the process is not reaped, so the id is still its own.
    if (poll(&(struct pollfd){.fd = delegate->socket.fd}, 1, 0) == 0) {
        kill(delegate->pid, SIGKILL);
    }
    watch_close(&delegate->socket);
    buffer_free(&delegate->unsent);
    buffer_free(&delegate->received);
    free(delegate);
}

static bool needs_delegate(enum frame_type type, const struct message *request) {
    // A search has a process of its own anyway, and a watch must not hold one for ever.
    return !is_delegate && type != FRAME_SEARCH && type != FRAME_WATCH && type != FRAME_USAGE &&
           (lua_mount_holds(message_text(request, FIELD_PATH)) ||
            (type == FRAME_RENAME && lua_mount_holds(message_text(request, FIELD_TARGET))));
}

bool machine_takes_request(struct channel *channel, enum frame_type type,
                           const struct message *request, request_handler *const *handlers) {
    static const struct channel_handler handler = {watch_delegate, receive, release};
    if (!needs_delegate(type, request)) {
        return false;
    }
    int ends[2] = {-1, -1};
    pid_t pid =
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid == 0) {
        serve(ends[1], handlers);
    }
    fd_close(&ends[1]);
    if (pid < 0) {
        fd_close(&ends[0]);
        channel_refuse(channel, "unavailable", "cannot start a process");
        return true;
    }
    struct delegate *delegate = memory_zeroed(sizeof *delegate);
    *delegate = (struct delegate){
        .socket = {.fd = ends[0], .ready = on_socket}, .channel = channel, .pid = pid};
    struct frame_writer frame = frame_begin(&delegate->unsent, type, channel->id);
    buffer_append(frame.buffer, request->payload, request->size);
    frame_put_integer(&frame, FIELD_WINDOW, INT64_MAX);
    frame_end(&frame);
    channel->state = delegate;
    channel->handler = &handler;
    watch_delegate(channel);
    return true;
}
