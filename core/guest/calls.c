#include "guest/calls.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "guest/call_door.h"
#include "guest/loop.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

enum { MOST_CALLS = 4096, ACKNOWLEDGE_STEP = 256 << 10 };

struct offer {
    struct channel *channel;
    char *note; // set on the offer of a process that runs only to answer
    LIST_ENTRY(offer) link;
};

struct call {
    struct watch socket;
    int64_t id;
    struct offer *offer;     // until the call is answered
    struct channel *channel; // from then on
    struct buffer unsent;    // on its way to the process
    size_t unacknowledged;
    LIST_ENTRY(call) link;
};

static bool has_single_caller;
static LIST_HEAD(, offer) offers; // the newest first
static LIST_HEAD(, call) calls;
static size_t call_count;

void calls_init(bool single_caller) {
    has_single_caller = single_caller;
}

static void free_call(struct call *call) {
    watch_close(&call->socket);
    buffer_free(&call->unsent);
    LIST_REMOVE(call, link);
    call_count--;
    free(call);
}

// A process that ends is noticed even while nothing of its stream can be passed on.
static void watch_call(struct call *call) {
    uint32_t events = EPOLLRDHUP;
    events |= call->channel && channel_room(call->channel) > 0 ? EPOLLIN : 0;
    events |= buffer_size(&call->unsent) > 0 ? EPOLLOUT : 0;
    watch_set(&call->socket, events);
}

// The host sends only so far ahead of these acknowledgements, which bounds `unsent`.
static void pass_inward(struct call *call) {
    struct buffer *unsent = &call->unsent;
    ssize_t count = send(call->socket.fd, buffer_data(unsent), buffer_size(unsent), MSG_NOSIGNAL);
    if (count > 0) {
        buffer_consume(unsent, (size_t)count);
        call->unacknowledged += (size_t)count;
    }
    if (call->unacknowledged >= ACKNOWLEDGE_STEP) {
        struct frame_writer item = channel_begin(call->channel, FRAME_ITEM);
        frame_put_integer(&item, FIELD_SIZE, (int64_t)call->unacknowledged);
        channel_send(call->channel, &item);
        call->unacknowledged = 0;
    }
}

// False once the process has closed its end.
static bool pass_outward(struct call *call) {
    size_t room = call->channel ? channel_room(call->channel) : 0;
    if (room == 0) {
        return poll(&(struct pollfd){.fd = call->socket.fd, .events = POLLRDHUP}, 1, 0) <= 0;
    }
    ssize_t count = read(call->socket.fd, channel_reserve(call->channel, room), room);
    if (count > 0) {
        channel_commit(call->channel, STREAM_STDOUT, (size_t)count);
    }
    return count > 0 || (count < 0 && errno == EAGAIN);
}

static void on_socket(struct watch *watch) {
    struct call *call = CONTAINER_OF(watch, struct call, socket);
    if (buffer_size(&call->unsent) > 0) {
        pass_inward(call);
    }
    if (pass_outward(call)) {
        watch_call(call);
    } else if (call->channel) {
        channel_finish(call->channel);
    } else {
        free_call(call);
    }
}

void calls_accept(int socket, uid_t uid, gid_t gid) {
    static int64_t last_id;
    struct offer *offer = LIST_FIRST(&offers);
    // An offer whose host has stopped reading has no credit left, and gets no more.
    if (!offer || offer->channel->credit <= 0 || call_count == MOST_CALLS) {
        close(socket);
        return;
    }
    fcntl(socket, F_SETFL, O_NONBLOCK);
    struct call *call = memory_zeroed(sizeof *call);
    call->socket = (struct watch){.fd = socket, .ready = on_socket};
    call->id = ++last_id;
    call->offer = offer;
    LIST_INSERT_HEAD(&calls, call, link);
    call_count++;
    watch_call(call);

    struct frame_writer item = channel_begin(offer->channel, FRAME_ITEM);
    frame_put_integer(&item, FIELD_CALL, call->id);
    frame_put_integer(&item, FIELD_UID, uid);
    frame_put_integer(&item, FIELD_GID, gid);
    channel_send(offer->channel, &item);
}

static void resume_answer(struct channel *channel) {
    watch_call(channel->state);
}

static void receive_answer(struct channel *channel, const char *bytes, size_t size) {
    struct call *call = channel->state;
    if (bytes) {
        buffer_append(&call->unsent, bytes, size);
        pass_inward(call);
        watch_call(call);
    }
}

static void release_answer(struct channel *channel) {
    free_call(channel->state);
}

void request_answer(struct channel *channel, const struct message *request) {
    static const struct channel_handler handler = {resume_answer, receive_answer, release_answer};
    int64_t id = message_integer(request, FIELD_CALL, 0);
    struct call *call;
    LIST_FOREACH (call, &calls, link) {
        if (call->id == id && !call->channel) {
            call->offer = NULL;
            call->channel = channel;
            channel->state = call;
            channel->handler = &handler;
            on_socket(&call->socket);
            return;
        }
    }
    channel_finish(channel); // its process has ended meanwhile
}

// An offer that a newer one has replaced still answers the calls that it was told of.
static void release_offer(struct channel *channel) {
    struct offer *offer = channel->state;
    struct call *call = LIST_FIRST(&calls);
    for (struct call *next; call; call = next) {
        next = LIST_NEXT(call, link);
        if (call->offer == offer) {
            free_call(call);
        }
    }
    LIST_REMOVE(offer, link);
    free(offer->note);
    free(offer);
}

static void retire_stewards(void) {
    static LIST_HEAD(, offer) retired;
    struct offer *offer = LIST_FIRST(&offers);
    for (struct offer *next; offer; offer = next) {
        next = LIST_NEXT(offer, link);
        if (offer->note) {
            LIST_REMOVE(offer, link);
            LIST_INSERT_HEAD(&retired, offer, link);
            struct frame_writer item = channel_begin(offer->channel, FRAME_ITEM);
            frame_put_integer(&item, FIELD_LAST, true);
            channel_send(offer->channel, &item);
        }
    }
}

void request_offer(struct channel *channel, const struct message *request) {
    static const struct channel_handler handler = {.release = release_offer};
    struct error error;
    if (call_door_publish(request, &error) < 0) {
        channel_fail(channel, &error);
        return;
    }
    retire_stewards();
    struct offer *offer = memory_zeroed(sizeof *offer);
    const char *note = message_text(request, FIELD_NOTE);
    if (note) {
        offer->note = memory_copy_text(note);
        connection_move_to_background(channel->connection);
    }
    offer->channel = channel;
    LIST_INSERT_HEAD(&offers, offer, link);
    channel->state = offer;
    channel->handler = &handler;
    struct frame_writer item = channel_begin(channel, FRAME_ITEM);
    channel_send(channel, &item);
}

void request_offered(struct channel *channel, const struct message *request) {
    (void)request;
    const struct offer *newest = LIST_FIRST(&offers);
    struct frame_writer done = channel_begin(channel, FRAME_DONE);
    frame_put_integer(&done, FIELD_FOUND, newest != NULL);
    frame_put_text(&done, FIELD_NOTE, newest ? newest->note : NULL);
    frame_put_integer(&done, FIELD_TRANSIENT, has_single_caller);
    channel_finish_with(channel, &done);
}
