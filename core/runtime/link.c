#include "runtime/link.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "runtime/binding.h"
#include "runtime/stream.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define LINK_CLASS "moonbox.Link"

enum { FIRST_STAGING_STEP = 4096, LAST_STAGING_STEP = 64 << 10, SOCKET_BUFFER = 1 << 20 };

static const char sandbox_stopped[] = "the sandbox has stopped";
static const char rule_broken[] = "the sandbox's guest broke the protocol";

static LIST_HEAD(, link) due_links;
static uv_prepare_t flusher;

static void cancel_flush(struct link *link) {
    if (link->flush_due) {
        link->flush_due = false;
        LIST_REMOVE(link, due);
    }
}

static void end_link(struct link *link, const char *problem) {
    if (link->problem) {
        return;
    }
    link->problem = problem;
    cancel_flush(link);
    task_discard_handle(&link->poll);
    fd_close(&link->fd);
    buffer_free(&link->staged);
    buffer_free(&link->unsent);
    free(link->arriving);
    link->arriving = NULL;
    for (struct link_channel *channel; (channel = TAILQ_FIRST(&link->channels));) {
        TAILQ_REMOVE(&link->channels, channel, sibling);
        channel->link = NULL;
        channel->problem = problem;
        waitlist_wake(&channel->receivers);
    }
    waitlist_wake(&link->waiters);
}

static void take_hello(struct link *link, const struct packet *packet) {
    struct message hello;
    if (packet->header.type == FRAME_HELLO &&
        message_parse(&hello, packet->payload, packet->header.size)) {
        link->version = message_integer(&hello, FIELD_VERSION, 0);
    }
    if (link->version == 0) {
        end_link(link, rule_broken);
    }
    waitlist_wake(&link->waiters);
}

static void deliver(struct link *link, struct packet *packet) {
    struct link_channel *channel;
    TAILQ_FOREACH (channel, &link->channels, sibling) {
        if (channel->id == packet->header.channel) {
            break;
        }
    }
    if (link->version == 0) {
        take_hello(link, packet);
    } else if (channel) {
        channel->queued += FRAME_HEADER_SIZE + packet->header.size;
        bool is_answer = packet->header.type >= FRAME_DATA && packet->header.type <= FRAME_FAIL;
        if (!is_answer || channel->queued > channel->window + WINDOW_SLACK) {
            end_link(link, rule_broken);
        } else {
            packet->done = 0;
            STAILQ_INSERT_TAIL(&channel->packets, packet, next);
            waitlist_wake(&channel->receivers);
            return;
        }
    }
    free(packet);
}

static void unpack_staged(struct link *link) {
    struct buffer *staged = &link->staged;
    while (!link->problem && buffer_size(staged) >= FRAME_HEADER_SIZE) {
        struct frame_header header;
        if (!frame_header_decode(buffer_data(staged), &header)) {
            end_link(link, rule_broken);
            return;
        }
        size_t present = buffer_size(staged) - FRAME_HEADER_SIZE;
        struct packet *packet = memory_resize(NULL, sizeof *packet + header.size);
        packet->header = header;
        packet->done = present < header.size ? present : header.size;
        memcpy(packet->payload, buffer_data(staged) + FRAME_HEADER_SIZE, packet->done);
        buffer_consume(staged, FRAME_HEADER_SIZE + packet->done);
        if (packet->done < header.size) {
            link->arriving = packet;
        } else {
            deliver(link, packet);
        }
    }
}

// The rest of a large frame goes straight to its packet, and only what follows it is staged.
static void receive(struct link *link) {
    struct packet *packet = link->arriving;
    size_t missing = packet ? packet->header.size - packet->done : 0;
    size_t step = missing > LAST_STAGING_STEP ? FIRST_STAGING_STEP : link->staging_step;
    struct iovec parts[] = {
        {packet ? packet->payload + packet->done : NULL, missing},
        {buffer_reserve(&link->staged, step), step},
    };
    ssize_t count = readv(link->fd, parts, COUNT_OF(parts));
    if (count <= 0) {
        if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
            end_link(link, sandbox_stopped);
        }
        return;
    }
    if (packet && (size_t)count < missing) {
        packet->done += (size_t)count;
        return;
    }
    buffer_commit(&link->staged, (size_t)count - missing);
    if ((size_t)count == missing + step && step < LAST_STAGING_STEP) {
        link->staging_step = 2 * step; // many small frames are coming
    }
    if (packet) {
        link->arriving = NULL;
        deliver(link, packet);
    }
    unpack_staged(link);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    struct link *link = poll->data;
    if (status < 0) {
        link->events = 0; // libuv has stopped watching, but there may be frames left to read
    }
    if (status < 0 || (events & UV_READABLE)) {
        receive(link);
    }
    link_flush(link);
}

void link_flush(struct link *link) {
    if (link->problem) {
        return;
    }
    cancel_flush(link);
    struct buffer *unsent = &link->unsent;
    if (buffer_size(unsent) > 0) {
        ssize_t count = send(link->fd, buffer_data(unsent), buffer_size(unsent), MSG_NOSIGNAL);
        // If the guest is gone, reading finds that out, after its last frames.
        if (count >= 0 || (errno != EAGAIN && errno != EINTR)) {
            buffer_consume(unsent, count < 0 ? buffer_size(unsent) : (size_t)count);
            waitlist_wake(&link->waiters);
        }
    }
    int events = UV_READABLE | (buffer_size(unsent) > 0 ? UV_WRITABLE : 0);
    if (events != link->events) {
        link->events = events;
        uv_poll_start(link->poll, events, on_ready);
    }
}

static void flush_due_links(void) {
    while (!LIST_EMPTY(&due_links)) {
        link_flush(LIST_FIRST(&due_links));
    }
}

static void on_prepare(uv_prepare_t *handle) {
    (void)handle;
    flush_due_links();
}

void link_flush_soon(struct link *link) {
    if (!link->flush_due) {
        link->flush_due = true;
        LIST_INSERT_HEAD(&due_links, link, due);
    }
}

struct link *link_check(lua_State *L, int index) {
    return luaL_checkudata(L, index, LINK_CLASS);
}

int link_raise(lua_State *L, const char *problem) {
    return failure_raise(L, problem == rule_broken ? "unavailable" : "not_running", "%s", problem);
}

static int l_greet(lua_State *L) {
    struct link *link = link_check(L, 1);
    if (link->problem) {
        return link_raise(L, link->problem);
    }
    if (link->version == 0) {
        return task_wait(L, &link->waiters, l_greet);
    }
    lua_pushinteger(L, link->version);
    return 1;
}

static int l_is_open(lua_State *L) {
    struct link *link = link_check(L, 1);
    // The guest may have gone while the loop was not running.
    char byte;
    bool ended = link->problem || recv(link->fd, &byte, 1, MSG_PEEK) == 0;
    lua_pushboolean(L, !ended);
    return 1;
}

static int l_close(lua_State *L) {
    struct link *link = link_check(L, 1);
    link_flush(link);
    end_link(link, "the connection to the sandbox was closed");
    return 0;
}

static int l_new(lua_State *L) {
    static const luaL_Reg methods[] = {{"greet", l_greet},
                                       {"open", link_open_channel},
                                       {"isOpen", l_is_open},
                                       {"close", l_close},
                                       {0}};
    struct stream *stream = stream_check(L, 1);
    struct link *link = binding_new(L, LINK_CLASS, sizeof *link, 0, methods);
    TAILQ_INIT(&link->channels);
    link->staging_step = FIRST_STAGING_STEP;
    link->fd = stream_take_fd(stream);
    uv_poll_t *poll = memory_zeroed(sizeof *poll);
    if (setsockopt(link->fd, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BUFFER}, sizeof(int)) < 0 ||
        uv_poll_init(task_loop(), poll, link->fd) < 0) {
        free(poll);
        end_link(link, sandbox_stopped);
        return luaL_argerror(L, 1, "is not a socket");
    }
    link->poll = poll;
    poll->data = link;
    link_flush(link);
    return 1;
}

int luaopen_moonbox_core_link(lua_State *L) {
    static const luaL_Reg functions[] = {{"new", l_new}, {0}};
    if (!flusher.loop) {
        uv_prepare_init(task_loop(), &flusher);
        uv_prepare_start(&flusher, on_prepare);
        uv_unref((uv_handle_t *)&flusher);
        atexit(flush_due_links);
    }
    luaL_newlib(L, functions);
    binding_set_integer(L, "version", PROTOCOL_VERSION);
    return 1;
}
