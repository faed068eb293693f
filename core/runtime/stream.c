#include "runtime/stream.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "runtime/binding.h"

#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define STREAM_CLASS "moonbox.Stream"

enum { READ_STEP = 256 << 10, NULL_MINOR = 3 };

// Opening a pipe again gives a descriptor whose flags are ours alone.
static void prepare_borrowed(struct stream *stream, int access) {
    struct stat status = {0};
    fstat(stream->fd, &status);
    bool is_file = S_ISREG(status.st_mode) || (S_ISCHR(status.st_mode) && !isatty(stream->fd));
    stream->mode = is_file ? STREAM_FILE : STREAM_SHARED;
    if (S_ISFIFO(status.st_mode) && access == O_WRONLY) {
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", stream->fd);
        int own = open(path, access | O_NONBLOCK | O_CLOEXEC);
        if (own >= 0) {
            *stream = (struct stream){.fd = own, .mode = STREAM_NONBLOCKING};
        }
    }
}

// False where the call would block.
static bool may_try(struct stream *stream, int access) {
    if (stream->mode == STREAM_UNTOUCHED && stream->borrowed) {
        prepare_borrowed(stream, access);
    } else if (stream->mode == STREAM_UNTOUCHED) {
        ioctl(stream->fd, FIONBIO, &(int){true});
        stream->mode = STREAM_NONBLOCKING;
    }
    struct pollfd probe = {.fd = stream->fd, .events = access == O_RDONLY ? POLLIN : POLLOUT};
    if (stream->mode == STREAM_SHARED && poll(&probe, 1, 0) <= 0) {
        errno = EAGAIN;
        return false;
    }
    return true;
}

ssize_t stream_read(struct stream *stream, char *bytes, size_t size) {
    return may_try(stream, O_RDONLY) ? TEMP_FAILURE_RETRY(read(stream->fd, bytes, size)) : -1;
}

ssize_t stream_write(struct stream *stream, const char *bytes, size_t size) {
    if (!may_try(stream, O_WRONLY)) {
        return -1;
    }
    if (stream->mode == STREAM_SHARED) {
        ssize_t sent = send(stream->fd, bytes, size, MSG_DONTWAIT);
        if (sent >= 0 || errno != ENOTSOCK) {
            return sent;
        }
        size = size < PIPE_BUF ? size : PIPE_BUF; // all that poll promises
    }
    return TEMP_FAILURE_RETRY(write(stream->fd, bytes, size));
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(struct stream *stream, int events) {
    events |= waitlist_is_empty(&stream->readers) ? 0 : UV_READABLE;
    events |= waitlist_is_empty(&stream->writers) ? 0 : UV_WRITABLE;
    uv_poll_start(stream->poll, events, on_ready);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    struct stream *stream = poll->data;
    if (status < 0 || (events & UV_READABLE)) {
        waitlist_wake(&stream->readers);
    }
    if (status < 0 || (events & UV_WRITABLE)) {
        waitlist_wake(&stream->writers);
    }
    watch(stream, 0);
}

int stream_wait(lua_State *L, struct stream *stream, int event, lua_CFunction retry) {
    if (!stream->poll) {
        int flags = fcntl(stream->fd, F_GETFL);
        uv_poll_t *poll = memory_zeroed(sizeof *poll);
        int result = uv_poll_init(task_loop(), poll, stream->fd);
        if (result < 0) {
            free(poll);
            return failure_raise(L, "io_failed", "cannot wait for a stream: %s",
                                 uv_strerror(result));
        }
        if (stream->mode == STREAM_SHARED) {
            fcntl(stream->fd, F_SETFL, flags); // libuv has just set O_NONBLOCK
        }
        stream->poll = poll;
        poll->data = stream;
    }
    watch(stream, event);
    return task_wait(L, event == UV_READABLE ? &stream->readers : &stream->writers, retry);
}

struct stream *stream_check(lua_State *L, int index) {
    struct stream *stream = luaL_checkudata(L, index, STREAM_CLASS);
    if (stream->fd < 0) {
        failure_raise(L, "io_failed", "the stream is closed");
    }
    return stream;
}

int stream_take_fd(struct stream *stream) {
    task_discard_handle(&stream->poll);
    waitlist_wake(&stream->readers);
    waitlist_wake(&stream->writers);
    return fd_take(&stream->fd);
}

static int l_close(lua_State *L) {
    struct stream *stream = luaL_checkudata(L, 1, STREAM_CLASS);
    int fd = stream_take_fd(stream);
    if (!stream->borrowed) {
        fd_close(&fd);
    }
    return 0;
}

static int l_read(lua_State *L) {
    static char bytes[READ_STEP];
    struct stream *stream = stream_check(L, 1);
    lua_Integer most = luaL_optinteger(L, 2, READ_STEP);
    luaL_argcheck(L, most > 0, 2, "must be positive");
    most = stream->truncated && stream->left < most ? stream->left : most;
    ssize_t count =
        most == 0 ? 0 : stream_read(stream, bytes, most < READ_STEP ? (size_t)most : READ_STEP);
    if (count < 0) {
        return errno == EAGAIN ? stream_wait(L, stream, UV_READABLE, l_read)
                               : failure_raise_errno(L, "cannot read");
    }
    if (count == 0) {
        lua_pushnil(L);
    } else {
        stream->left -= stream->truncated ? (int)count : 0;
        lua_pushlstring(L, bytes, (size_t)count);
    }
    return 1;
}

static int l_next_chunk(lua_State *L) {
    lua_settop(L, 1);
    return l_read(L);
}

static int l_chunks(lua_State *L) {
    lua_pushcfunction(L, l_next_chunk);
    lua_pushvalue(L, 1);
    return 2;
}

// Ends a pipe for its reader after the bytes that it holds now.
static int l_truncate(lua_State *L) {
    struct stream *stream = stream_check(L, 1);
    stream->truncated = ioctl(stream->fd, FIONREAD, &stream->left) == 0;
    waitlist_wake(&stream->readers);
    return 0;
}

// The third argument counts what is written so far.
static int l_write(lua_State *L) {
    struct stream *stream = stream_check(L, 1);
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    for (size_t done = (size_t)luaL_optinteger(L, 3, 0); done < size;) {
        ssize_t count = stream_write(stream, bytes + done, size - done);
        if (count < 0 && errno != EAGAIN) {
            return failure_raise_errno(L, "cannot write");
        }
        if (count < 0) {
            lua_settop(L, 2);
            lua_pushinteger(L, (lua_Integer)done);
            return stream_wait(L, stream, UV_WRITABLE, l_write);
        }
        done += (size_t)count;
    }
    return 0;
}

static int l_sync(lua_State *L) {
    return fsync(stream_check(L, 1)->fd) < 0 ? failure_raise_errno(L, "cannot write") : 0;
}

struct stream *stream_push(lua_State *L) {
    static const luaL_Reg methods[] = {{"read", l_read},
                                       {"write", l_write},
                                       {"chunks", l_chunks},
                                       {"truncate", l_truncate},
                                       {"sync", l_sync},
                                       {"close", l_close},
                                       {0}};
    struct stream *stream = binding_new(L, STREAM_CLASS, sizeof *stream, 0, methods);
    stream->fd = -1;
    return stream;
}

static int l_standard(lua_State *L) {
    lua_Integer fd = luaL_checkinteger(L, 1);
    luaL_argcheck(L, fd >= STDIN_FILENO && fd <= STDERR_FILENO, 1, "must be 0, 1 or 2");
    struct stream *stream = stream_push(L);
    stream->fd = (int)fd;
    stream->borrowed = true;
    return 1;
}

static int l_outputs_are_one(lua_State *L) {
    struct stat out;
    struct stat err;
    lua_pushboolean(L, fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                           out.st_dev == err.st_dev && out.st_ino == err.st_ino);
    return 1;
}

static int l_input_is_null(lua_State *L) {
    struct stat input;
    lua_pushboolean(L, fstat(STDIN_FILENO, &input) == 0 && S_ISCHR(input.st_mode) &&
                           input.st_rdev == makedev(MEM_MAJOR, NULL_MINOR));
    return 1;
}

static int push_pair(lua_State *L, bool sockets) {
    struct stream *first = stream_push(L);
    struct stream *second = stream_push(L);
    int ends[2];
    if ((sockets ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)
                 : pipe2(ends, O_CLOEXEC)) < 0) {
        return failure_raise_errno(L, "cannot make a pipe");
    }
    first->fd = ends[0];
    second->fd = ends[1];
    return 2;
}

static int l_pipe(lua_State *L) {
    return push_pair(L, false);
}

static int l_socket_pair(lua_State *L) {
    return push_pair(L, true);
}

int luaopen_moonbox_core_stream(lua_State *L) {
    static const luaL_Reg functions[] = {{"standard", l_standard},
                                         {"inputIsNull", l_input_is_null},
                                         {"outputsAreOne", l_outputs_are_one},
                                         {"pipe", l_pipe},
                                         {"socketPair", l_socket_pair},
                                         {0}};
    luaL_newlib(L, functions);
    return 1;
}
