#include "guest/connection.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "guest/freeze.h"
#include "guest/loop.h"
#include "guest/machine.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

enum { READ_STEP = 64 << 10, SOCKET_BUFFER = 1 << 20 };

struct connection {
    struct watch input;
    struct watch output;
    struct buffer received;
    struct buffer queued;
    bool congested; // a channel found no room because of `queued`
    bool ended;
    bool background;
    request_handler *const *handlers;
    LIST_HEAD(, channel) channels;
    LIST_ENTRY(connection) link;
};

static LIST_HEAD(, connection) connections;
static const struct connection *only_served;

static void watch_input(struct connection *connection) {
    watch_set(&connection->input, !only_served || only_served == connection ? EPOLLIN : 0);
}

void connections_serve_only(const struct connection *connection) {
    only_served = connection;
    struct connection *each;
    LIST_FOREACH (each, &connections, link) {
        watch_input(each);
    }
}

void connections_abandon(void) {
    LIST_INIT(&connections);
    only_served = NULL;
}

void connection_move_to_background(struct connection *connection) {
    connection->background = true;
}

size_t channel_room(struct channel *channel) {
    if (buffer_size(&channel->connection->queued) >= FRAME_DATA_STEP) {
        channel->connection->congested = true;
        return 0;
    }
    if (channel->credit <= 0) {
        return 0;
    }
    return channel->credit < FRAME_DATA_STEP ? (size_t)channel->credit : FRAME_DATA_STEP;
}

struct frame_writer channel_begin(struct channel *channel, enum frame_type type) {
    return frame_begin(&channel->connection->queued, type, channel->id);
}

void channel_send(struct channel *channel, struct frame_writer *writer) {
    channel->credit -= (int64_t)frame_end(writer);
}

char *channel_reserve(struct channel *channel, size_t size) {
    return buffer_reserve(&channel->connection->queued, FRAME_HEADER_SIZE + size) +
           FRAME_HEADER_SIZE;
}

void channel_commit(struct channel *channel, int stream, size_t size) {
    struct buffer *queued = &channel->connection->queued;
    struct frame_header header = {(uint32_t)size, channel->id, FRAME_DATA, (uint16_t)stream};
    frame_header_encode(buffer_data(queued) + buffer_size(queued), header);
    buffer_commit(queued, FRAME_HEADER_SIZE + size);
    channel->credit -= (int64_t)(FRAME_HEADER_SIZE + size);
}

void channel_close(struct channel *channel) {
    LIST_REMOVE(channel, link);
    if (channel->handler && channel->handler->release) {
        channel->handler->release(channel);
    }
    free(channel);
}

void channel_finish_with(struct channel *channel, struct frame_writer *done) {
    channel_send(channel, done);
    channel_close(channel);
}

void channel_finish(struct channel *channel) {
    struct frame_writer done = channel_begin(channel, FRAME_DONE);
    channel_finish_with(channel, &done);
}

void channel_fail_as(struct channel *channel, const char *code, const struct error *error) {
    char text[ERROR_TEXT_SIZE];
    struct frame_writer failure = channel_begin(channel, FRAME_FAIL);
    frame_put_text(&failure, FIELD_CODE, code);
    frame_put_text(&failure, FIELD_MESSAGE, error_text(error, text));
    frame_put_text(&failure, FIELD_REASON, error_reason(error));
    channel_finish_with(channel, &failure);
}

void channel_fail(struct channel *channel, const struct error *error) {
    channel_fail_as(channel, error_code(error), error);
}

void channel_refuse(struct channel *channel, const char *code, const char *format, ...) {
    struct error error = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.what, sizeof error.what, format, arguments);
    va_end(arguments);
    channel_fail_as(channel, code, &error);
}

void channel_conclude(struct channel *channel, int result, const struct error *error) {
    if (result < 0) {
        channel_fail(channel, error);
    } else {
        channel_finish(channel);
    }
}

static struct channel *find_channel(struct connection *connection, uint32_t id) {
    struct channel *channel;
    LIST_FOREACH (channel, &connection->channels, link) {
        if (channel->id == id) {
            break;
        }
    }
    return channel;
}

static void resume_channel(struct channel *channel) {
    if (channel->handler && channel->handler->resume) {
        channel->handler->resume(channel);
    }
}

static void start_request(struct connection *connection, struct frame_header header,
                          const struct message *request) {
    struct channel *channel = memory_zeroed(sizeof *channel);
    channel->connection = connection;
    channel->id = header.channel;
    channel->credit = message_integer(request, FIELD_WINDOW, WINDOW_DEFAULT);
    LIST_INSERT_HEAD(&connection->channels, channel, link);
    if (header.type < FRAME_TYPE_COUNT && connection->handlers[header.type]) {
        if (!connection->background) {
            freeze_note_request(header.type);
        }
        if (!machine_takes_request(channel, header.type, request, connection->handlers)) {
            connection->handlers[header.type](channel, request);
        }
    } else {
        channel_refuse(channel, "capability_unsupported",
                       "the sandbox runs an older guest that lacks this request; stop it once");
    }
}

static void continue_request(struct channel *channel, struct frame_header header,
                             const char *payload, const struct message *message) {
    if (header.type == FRAME_CLOSE) {
        channel->closed_by_caller = true;
        channel_close(channel);
    } else if (header.type == FRAME_CREDIT) {
        channel->credit += (uint32_t)message_integer(message, FIELD_SIZE, 0);
        resume_channel(channel);
    } else if (channel->handler && channel->handler->receive) {
        channel->handler->receive(channel, header.type == FRAME_DATA ? payload : NULL, header.size);
    }
}

static void dispatch(struct connection *connection, struct frame_header header,
                     const char *payload) {
    struct message message;
    if (!message_parse(&message, payload, header.type == FRAME_DATA ? 0 : header.size)) {
        connection->ended = true;
    } else if (header.type > FRAME_CLOSE) {
        start_request(connection, header, &message);
    } else {
        // A channel that is not found has ended while this frame was on its way.
        struct channel *channel = find_channel(connection, header.channel);
        if (channel) {
            continue_request(channel, header, payload, &message);
        }
    }
}

// Reading a large frame up to its very end leaves nothing behind it to be moved.
static size_t bytes_wanted(const struct buffer *received) {
    struct frame_header header;
    size_t size = buffer_size(received);
    if (size >= FRAME_HEADER_SIZE && frame_header_decode(buffer_data(received), &header) &&
        header.size > READ_STEP) {
        return FRAME_HEADER_SIZE + header.size - size;
    }
    return READ_STEP;
}

static void on_input(struct watch *watch) {
    struct connection *connection = CONTAINER_OF(watch, struct connection, input);
    struct buffer *received = &connection->received;
    size_t wanted = bytes_wanted(received);
    ssize_t count = read(watch->fd, buffer_reserve(received, wanted), wanted);
    if (count <= 0) {
        connection->ended = count == 0 || errno != EAGAIN;
        return;
    }
    buffer_commit(received, (size_t)count);
    while (!connection->ended && buffer_size(received) >= FRAME_HEADER_SIZE) {
        struct frame_header header;
        if (!frame_header_decode(buffer_data(received), &header)) {
            connection->ended = true;
        } else if (buffer_size(received) - FRAME_HEADER_SIZE < header.size) {
            break;
        } else {
            dispatch(connection, header, buffer_data(received) + FRAME_HEADER_SIZE);
            buffer_consume(received, FRAME_HEADER_SIZE + header.size);
        }
    }
}

static void on_output(struct watch *watch) {
    (void)watch; // connections_flush follows every turn of the loop
}

void connection_open(int input, int output, request_handler *const *handlers) {
    struct connection *connection = memory_zeroed(sizeof *connection);
    connection->input = (struct watch){.fd = input, .ready = on_input};
    connection->output = (struct watch){.fd = output, .ready = on_output};
    connection->handlers = handlers;
    fcntl(input, F_SETFL, O_NONBLOCK);
    fcntl(output, F_SETFL, O_NONBLOCK);
    setsockopt(output, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int));
    watch_input(connection);
    LIST_INSERT_HEAD(&connections, connection, link);

    struct frame_writer hello = frame_begin(&connection->queued, FRAME_HELLO, 0);
    frame_put_integer(&hello, FIELD_VERSION, PROTOCOL_VERSION);
    frame_end(&hello);
}

static void resume_channels(struct connection *connection) {
    connection->congested = false;
    struct channel *channel = LIST_FIRST(&connection->channels);
    // The first channel goes to the back each time, so that a busy one starves no other.
    struct channel *last = channel;
    while (last && LIST_NEXT(last, link)) {
        last = LIST_NEXT(last, link);
    }
    if (last != channel) {
        LIST_REMOVE(channel, link);
        LIST_INSERT_AFTER(last, channel, link);
    }
    channel = LIST_FIRST(&connection->channels);
    for (struct channel *next; channel; channel = next) {
        next = LIST_NEXT(channel, link);
        resume_channel(channel);
    }
}

static void flush(struct connection *connection) {
    struct buffer *queued = &connection->queued;
    if (buffer_size(queued) > 0) {
        ssize_t count = write(connection->output.fd, buffer_data(queued), buffer_size(queued));
        // A caller that is gone may have sent last frames; its input decides when it has ended.
        if (count >= 0 || errno != EAGAIN) {
            buffer_consume(queued, count < 0 ? buffer_size(queued) : (size_t)count);
        }
    }
    if (connection->congested && buffer_size(queued) < FRAME_DATA_STEP) {
        resume_channels(connection);
    }
    watch_set(&connection->output, buffer_size(queued) > 0 ? EPOLLOUT : 0);
}

static void destroy(struct connection *connection) {
    while (!LIST_EMPTY(&connection->channels)) {
        channel_close(LIST_FIRST(&connection->channels)); // NOLINT(clang-analyzer-unix.Malloc)
    }
    watch_close(&connection->input);
    watch_close(&connection->output);
    buffer_free(&connection->received);
    buffer_free(&connection->queued);
    LIST_REMOVE(connection, link);
    free(connection);
}

size_t connections_flush(void) {
    // Ended ones go first: releasing their channels can queue frames on the others.
    struct connection *connection = LIST_FIRST(&connections);
    for (struct connection *next; connection; connection = next) {
        next = LIST_NEXT(connection, link);
        if (connection->ended) {
            destroy(connection);
        }
    }
    size_t count = 0;
    LIST_FOREACH (connection, &connections, link) {
        flush(connection);
        count += !connection->background;
    }
    return count;
}
