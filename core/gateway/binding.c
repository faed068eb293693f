// moonbox.extension.gateway
#include "gateway/binding.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "gateway/datagram.h"
#include "gateway/flow.h"
#include "runtime/stream.h"

#include <sys/resource.h>

#define GATEWAY_CLASS "moonbox.Gateway"

enum { VALUE_TLS_ENGINE = 1, VALUE_COUNT = VALUE_TLS_ENGINE };

static struct gateway *check_gateway(lua_State *L) {
    struct gateway *gateway = *(struct gateway **)luaL_checkudata(L, 1, GATEWAY_CLASS);
    if (!gateway->poll) {
        failure_raise(L, "not_running", "the gateway is closed");
    }
    return gateway;
}

static int take_fd(lua_State *L, int index) {
    return stream_take_fd(stream_check(L, index));
}

static int l_accept(lua_State *L) {
    struct gateway *gateway = check_gateway(L);
    uint16_t port = (uint16_t)luaL_optinteger(L, 3, 0);
    return entrance_open(gateway, take_fd(L, 2), port) < 0
               ? failure_raise_errno(L, "cannot watch a listener")
               : 0;
}

static int l_admit(lua_State *L) {
    struct gateway *gateway = check_gateway(L);
    size_t size;
    const char *bytes = luaL_checklstring(L, 3, &size);
    struct endpoint destination;
    luaL_argcheck(L, size == sizeof destination, 3, "is no destination");
    memcpy(&destination, bytes, size);
    if (gateway->counts[SUBJECT_FLOW] < MOST_FLOWS) {
        flow_open_to(gateway, take_fd(L, 2), &destination, EVENT_CONNECTION);
    } else {
        close(take_fd(L, 2));
    }
    return 0;
}

static int l_receive(lua_State *L) {
    struct gateway *gateway = check_gateway(L);
    stream_check(L, 2);
    int raw_fd = lua_isnoneornil(L, 3) ? -1 : take_fd(L, 3);
    return datagrams_open(gateway, take_fd(L, 2), raw_fd) < 0
               ? failure_raise_errno(L, "cannot watch a socket")
               : 0;
}

static int l_use_tls(lua_State *L) {
    check_gateway(L)->tls = luaL_checkudata(L, 2, TLS_ENGINE_CLASS);
    lua_settop(L, 2);
    lua_setiuservalue(L, 1, VALUE_TLS_ENGINE);
    return 0;
}

static int l_next(lua_State *L) {
    struct gateway *gateway = *(struct gateway **)luaL_checkudata(L, 1, GATEWAY_CLASS);
    for (struct event *event; (event = STAILQ_FIRST(&gateway->events));) {
        bool pushed = question_push(L, gateway, event);
        gateway_drop_event(gateway);
        if (pushed) {
            return 1;
        }
    }
    return gateway->poll ? task_wait(L, &gateway->listeners_for_events, l_next) : 0;
}

static int l_answer(lua_State *L) {
    struct gateway *gateway = *(struct gateway **)luaL_checkudata(L, 1, GATEWAY_CLASS);
    struct subject *subject = subject_find(gateway, luaL_checkinteger(L, 2));
    lua_settop(L, 3);
    if (subject) {
        question_answer(L, gateway, subject, 3);
    }
    return 0;
}

static int l_stop(lua_State *L) {
    struct gateway *gateway = *(struct gateway **)luaL_checkudata(L, 1, GATEWAY_CLASS);
    if (gateway) {
        gateway_close(gateway);
    }
    return 0;
}

static int l_collect(lua_State *L) {
    l_stop(L);
    free(*(struct gateway **)lua_touserdata(L, 1));
    return 0;
}

static int l_new(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"accept", l_accept},  {"admit", l_admit},  {"receive", l_receive},
        {"useTls", l_use_tls}, {"next", l_next},    {"answer", l_answer},
        {"stop", l_stop},      {"__gc", l_collect}, {0}};
    // Each connection takes two descriptors, and the usual soft limit is 1024.
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
    struct gateway **handle = binding_new(L, GATEWAY_CLASS, sizeof(void *), VALUE_COUNT, methods);
    *handle = memory_zeroed(sizeof **handle);
    return gateway_init(*handle) < 0 ? failure_raise_errno(L, "cannot start the gateway") : 1;
}

// Gives the listener and its port, or nothing where the port is taken.
static int l_listen_on_loopback(lua_State *L) {
    struct endpoint own = {address_from_ipv4(htonl(INADDR_LOOPBACK)),
                           (uint16_t)luaL_checkinteger(L, 1)};
    union socket_address address;
    socklen_t size = endpoint_to_socket(&own, &address);
    struct stream *stream = stream_push(L);
    stream->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (stream->fd < 0 ||
        setsockopt(stream->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(stream->fd, &address.any, size) < 0 || listen(stream->fd, SOMAXCONN) < 0 ||
        getsockname(stream->fd, &address.any, &size) < 0) {
        fd_close(&stream->fd);
        return errno == EADDRINUSE && own.port
                   ? 0
                   : failure_raise_errno(L, "cannot listen on the host's loopback");
    }
    lua_pushinteger(L, ntohs(address.v4.sin_port));
    return 2;
}

static int l_mark_sockets(lua_State *L) {
    socket_set_outward_mark((uint32_t)luaL_checkinteger(L, 1));
    return 0;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"new", l_new},
                                         {"listenOnLoopback", l_listen_on_loopback},
                                         {"markSockets", l_mark_sockets},
                                         {"resolve", l_resolve},
                                         {"regex", l_regex},
                                         {0}};
    luaL_newlib(L, functions);
    return 1;
}
