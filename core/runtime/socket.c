// Unix sockets in a folder whose path may be of any length.
#include "base/cleanup.h"
#include "runtime/binding.h"
#include "runtime/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

typedef int socket_call(int fd, const struct sockaddr_un *address);

static int call_at(int fd, const char *folder, const char *name, socket_call *call) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int room = sizeof address.sun_path;
    AUTO_CLOSE int directory = -1;
    if (snprintf(address.sun_path, room, "%s/%s", folder, name) >= room) {
        directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (directory < 0) {
            return -1;
        }
        snprintf(address.sun_path, room, "/proc/self/fd/%d/%s", directory, name);
    }
    return call(fd, &address);
}

static int bind_and_listen(int fd, const struct sockaddr_un *address) {
    unlink(address->sun_path);
    return bind(fd, (const struct sockaddr *)address, sizeof *address) < 0 ? -1
                                                                           : listen(fd, SOMAXCONN);
}

static int connect_to(int fd, const struct sockaddr_un *address) {
    return connect(fd, (const struct sockaddr *)address, sizeof *address);
}

static int push_socket(lua_State *L, socket_call *call) {
    const char *folder = binding_check_text(L, 1);
    const char *name = binding_check_text(L, 2);
    struct stream *stream = stream_push(L);
    stream->mode = STREAM_NONBLOCKING;
    stream->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (stream->fd < 0 || call_at(stream->fd, folder, name, call) < 0) {
        fd_close(&stream->fd);
        return -1;
    }
    return 0;
}

static int raise_for_socket(lua_State *L, const char *verb) {
    return failure_raise_errno(L, "cannot %s %s/%s", verb, lua_tostring(L, 1), lua_tostring(L, 2));
}

static int l_listen(lua_State *L) {
    return push_socket(L, bind_and_listen) < 0 ? raise_for_socket(L, "listen on") : 1;
}

static int l_connect(lua_State *L) {
    if (push_socket(L, connect_to) == 0) {
        return 1;
    }
    return errno == ENOENT || errno == ECONNREFUSED ? 0 : raise_for_socket(L, "connect to");
}

static int l_accept(lua_State *L) {
    struct stream *listener = stream_check(L, 1);
    lua_settop(L, 1);
    struct stream *stream = stream_push(L);
    stream->mode = STREAM_NONBLOCKING;
    stream->fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (stream->fd >= 0) {
        return 1;
    }
    return errno == EAGAIN ? stream_wait(L, listener, UV_READABLE, l_accept)
                           : failure_raise_errno(L, "cannot accept a connection");
}

static int l_has_hung_up(lua_State *L) {
    lua_pushboolean(L, poll(&(struct pollfd){.fd = stream_check(L, 1)->fd}, 1, 0) > 0);
    return 1;
}

int luaopen_moonbox_core_socket(lua_State *L) {
    static const luaL_Reg functions[] = {{"listen", l_listen},
                                         {"connect", l_connect},
                                         {"accept", l_accept},
                                         {"hasHungUp", l_has_hung_up},
                                         {0}};
    luaL_newlib(L, functions);
    return 1;
}
