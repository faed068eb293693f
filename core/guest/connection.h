// Callers' connections. Each carries many channels, and each channel is one request.
#pragma once

#include "base/error.h"
#include "protocol/frame.h"

#include <sys/queue.h>

struct connection;
struct channel;

// How a request that outlasts its first frame goes on. Any of these may be NULL.
struct channel_handler {
    // There may be room to send more.
    void (*resume)(struct channel *channel);
    // The caller sent a DATA frame, or an END frame (`bytes` is then NULL).
    void (*receive)(struct channel *channel, const char *bytes, size_t size);
    // The channel is about to be freed.
    void (*release)(struct channel *channel);
};

struct channel {
    struct connection *connection;
    uint32_t id;
    int64_t credit;        // bytes that the caller is ready to take
    bool closed_by_caller; // as opposed to lost with its connection
    const struct channel_handler *handler;
    void *state;
    LIST_ENTRY(channel) link;
};

// Answers a request at once, or gives the channel a handler.
typedef void request_handler(struct channel *channel, const struct message *request);

// `handlers` has FRAME_TYPE_COUNT entries. Takes both descriptors, which must differ.
void connection_open(int input, int output, request_handler *const *handlers);

// Sends what is queued and frees the connections that have ended. Returns how many callers are
// left.
size_t connections_flush(void);

// For a fork of the guest: forgets its parent's connections, and touches none.
void connections_abandon(void);

// From now on it is no caller: it neither keeps the guest from being idle nor ends a pause.
void connection_move_to_background(struct connection *connection);

// Leaves what all other connections send unread, until it is called with NULL.
void connections_serve_only(const struct connection *connection);

// How many bytes of data the channel should send now; 0 means to wait for `resume`.
size_t channel_room(struct channel *channel);

struct frame_writer channel_begin(struct channel *channel, enum frame_type type);
void channel_send(struct channel *channel, struct frame_writer *writer);

// A DATA frame is filled in place: reserve, write up to `size` bytes, commit.
char *channel_reserve(struct channel *channel, size_t size);
void channel_commit(struct channel *channel, int stream, size_t size);

// Each of these frees the channel.
void channel_close(struct channel *channel);
void channel_finish(struct channel *channel);
void channel_finish_with(struct channel *channel, struct frame_writer *done);
void channel_fail(struct channel *channel, const struct error *error);
void channel_fail_as(struct channel *channel, const char *code, const struct error *error);
__attribute__((format(printf, 3, 4))) void channel_refuse(struct channel *channel, const char *code,
                                                          const char *format, ...);

// Finishes for a result of 0 or more, and fails otherwise.
void channel_conclude(struct channel *channel, int result, const struct error *error);
