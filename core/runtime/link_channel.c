// One request to a guest, as a Lua object.
#include "runtime/binding.h"
#include "runtime/link.h"
#include "runtime/link_message.h"
#include "runtime/stream.h"

#include <errno.h>
#include <stdlib.h>

#define CHANNEL_CLASS "moonbox.Channel"

enum { MOST_WINDOW = 1 << 30 };

static struct link_channel *check_channel(lua_State *L) {
    return luaL_checkudata(L, 1, CHANNEL_CLASS);
}

static void send_empty(struct link_channel *channel, enum frame_type type) {
    struct frame_writer writer = frame_begin(&channel->link->unsent, type, channel->id);
    frame_end(&writer);
}

static void drop_packet(struct link_channel *channel) {
    struct packet *packet = STAILQ_FIRST(&channel->packets);
    size_t size = FRAME_HEADER_SIZE + packet->header.size;
    STAILQ_REMOVE_HEAD(&channel->packets, next);
    free(packet);
    channel->queued -= size;
    channel->uncredited += size;
    if (channel->link && channel->uncredited >= channel->window / 4) {
        struct frame_writer credit = frame_begin(&channel->link->unsent, FRAME_CREDIT, channel->id);
        frame_put_integer(&credit, FIELD_SIZE, (int64_t)channel->uncredited);
        frame_end(&credit);
        channel->uncredited = 0;
        link_flush(channel->link);
    }
}

static int l_close(lua_State *L) {
    struct link_channel *channel = check_channel(L);
    if (channel->link) {
        send_empty(channel, FRAME_CLOSE);
        link_flush_soon(channel->link);
        TAILQ_REMOVE(&channel->link->channels, channel, sibling);
        channel->link = NULL;
    }
    channel->problem = "the stream was closed";
    while (!STAILQ_EMPTY(&channel->packets)) {
        drop_packet(channel);
    }
    waitlist_wake(&channel->receivers);
    return 0;
}

static int push_packet(lua_State *L, struct link_channel *channel, const struct packet *packet) {
    struct frame_header header = packet->header;
    struct message message;
    lua_pushstring(L, link_type_name(header.type));
    if (header.type == FRAME_DATA) {
        lua_pushlstring(L, packet->payload + packet->done, header.size - packet->done);
    } else if (message_parse(&message, packet->payload, header.size)) {
        link_push_message(L, &message);
    } else {
        return failure_raise(L, "unavailable", "the sandbox's guest sent a malformed message");
    }
    lua_pushinteger(L, header.stream);
    drop_packet(channel);
    return 3;
}

static int push_unwritable(lua_State *L, struct link_channel *channel, int stream) {
    struct error error;
    error_from_errno(&error, "cannot write");
    drop_packet(channel);
    lua_pushliteral(L, "unwritable");
    failure_push_error(L, &error);
    lua_pushinteger(L, stream);
    return 3;
}

// Data for which a sink is given goes there and never becomes a Lua string.
static int l_receive(lua_State *L) {
    struct link_channel *channel = check_channel(L);
    for (struct packet *packet; (packet = STAILQ_FIRST(&channel->packets));) {
        int sink_index = packet->header.stream == STREAM_STDERR ? 3 : 2;
        if (packet->header.type != FRAME_DATA || lua_isnoneornil(L, sink_index)) {
            return push_packet(L, channel, packet);
        }
        struct stream *sink = stream_check(L, sink_index);
        ssize_t count =
            stream_write(sink, packet->payload + packet->done, packet->header.size - packet->done);
        if (count < 0) {
            return errno == EAGAIN ? stream_wait(L, sink, UV_WRITABLE, l_receive)
                                   : push_unwritable(L, channel, packet->header.stream);
        }
        packet->done += (size_t)count;
        if (packet->done == packet->header.size) {
            drop_packet(channel);
        }
    }
    return channel->link ? task_wait(L, &channel->receivers, l_receive)
                         : link_raise(L, channel->problem);
}

// Nobody takes what is sent once the guest has ended the request.
static bool should_send(const struct link_channel *channel) {
    const struct packet *packet;
    STAILQ_FOREACH (packet, &channel->packets, next) {
        if (packet->header.type == FRAME_DONE || packet->header.type == FRAME_FAIL) {
            return false;
        }
    }
    return channel->link != NULL;
}

static bool is_congested(const struct link_channel *channel) {
    return buffer_size(&channel->link->unsent) >= FRAME_DATA_STEP;
}

static int push_still_open(lua_State *L, const struct link_channel *channel) {
    lua_pushboolean(L, should_send(channel));
    return 1;
}

// The third argument counts what is sent so far.
static int l_write(lua_State *L) {
    struct link_channel *channel = check_channel(L);
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    for (size_t done = (size_t)luaL_optinteger(L, 3, 0); done < size && should_send(channel);) {
        if (is_congested(channel)) {
            lua_settop(L, 2);
            lua_pushinteger(L, (lua_Integer)done);
            return task_wait(L, &channel->link->waiters, l_write);
        }
        size_t step = size - done < FRAME_DATA_STEP ? size - done : FRAME_DATA_STEP;
        struct frame_writer writer = frame_begin(&channel->link->unsent, FRAME_DATA, channel->id);
        buffer_append(writer.buffer, bytes + done, step);
        frame_end(&writer);
        done += step;
        (is_congested(channel) ? link_flush : link_flush_soon)(channel->link);
    }
    return push_still_open(L, channel);
}

static int l_write_from(lua_State *L) {
    struct link_channel *channel = check_channel(L);
    struct stream *source = stream_check(L, 2);
    while (should_send(channel)) {
        if (is_congested(channel)) {
            return task_wait(L, &channel->link->waiters, l_write_from);
        }
        struct buffer *unsent = &channel->link->unsent;
        char *frame = buffer_reserve(unsent, FRAME_HEADER_SIZE + FRAME_DATA_STEP);
        ssize_t count = stream_read(source, frame + FRAME_HEADER_SIZE, FRAME_DATA_STEP);
        if (count == 0) {
            break;
        }
        if (count < 0) {
            return errno == EAGAIN ? stream_wait(L, source, UV_READABLE, l_write_from)
                                   : failure_raise_errno(L, "cannot read");
        }
        frame_header_encode(frame,
                            (struct frame_header){(uint32_t)count, channel->id, FRAME_DATA, 0});
        buffer_commit(unsent, FRAME_HEADER_SIZE + (size_t)count);
        (is_congested(channel) ? link_flush : link_flush_soon)(channel->link);
    }
    return push_still_open(L, channel);
}

static int l_finish(lua_State *L) {
    struct link_channel *channel = check_channel(L);
    if (channel->link) {
        send_empty(channel, FRAME_END);
        link_flush_soon(channel->link);
    }
    return 0;
}

int link_open_channel(lua_State *L) {
    static const luaL_Reg methods[] = {{"receive", l_receive},      {"write", l_write},
                                       {"writeFrom", l_write_from}, {"finish", l_finish},
                                       {"close", l_close},          {0}};
    struct link *link = link_check(L, 1);
    enum frame_type type = link_check_type(L, 2);
    if (link->problem) {
        return link_raise(L, link->problem);
    }
    lua_settop(L, 3);
    lua_Integer window =
        lua_istable(L, 3) ? binding_integer_field(L, 3, "window", WINDOW_DEFAULT) : WINDOW_DEFAULT;
    luaL_argcheck(L, window > 0 && window <= MOST_WINDOW, 3, "bad window");
    struct link_channel *channel = binding_new(L, CHANNEL_CLASS, sizeof *channel, 1, methods);
    STAILQ_INIT(&channel->packets);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    channel->id = ++link->last_channel;
    channel->window = (size_t)window;
    link_encode(L, 3, &link->unsent, type, channel->id);
    channel->link = link;
    TAILQ_INSERT_TAIL(&link->channels, channel, sibling);
    link_flush_soon(link);
    return 1;
}
