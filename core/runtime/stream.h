// A descriptor as a Lua object whose reads and writes wait as tasks do.
#pragma once

#include "runtime/task.h"

#include <sys/types.h>

enum stream_mode {
    STREAM_UNTOUCHED, // not yet used, so a child that gets it finds it blocking
    STREAM_NONBLOCKING,
    // Shared with other programs, which O_NONBLOCK would upset: ask poll before each call.
    STREAM_SHARED,
    STREAM_FILE, // never waits
};

struct stream {
    int fd;
    enum stream_mode mode;
    bool borrowed; // one of the process's standard streams
    bool truncated;
    int left; // of a truncated stream
    uv_poll_t *poll;
    struct waitlist readers;
    struct waitlist writers;
};

// Pushes a stream with no descriptor yet. Whatever is put in its `fd` is the stream's to close.
struct stream *stream_push(lua_State *L);

// Raises for a stream that is closed.
struct stream *stream_check(lua_State *L, int index);

// As read and write. Where they fail with EAGAIN, return stream_wait with UV_READABLE or
// UV_WRITABLE.
ssize_t stream_read(struct stream *stream, char *bytes, size_t size);
ssize_t stream_write(struct stream *stream, const char *bytes, size_t size);
int stream_wait(lua_State *L, struct stream *stream, int event, lua_CFunction retry);

// Closes the stream and gives its descriptor to the caller.
int stream_take_fd(struct stream *stream);
