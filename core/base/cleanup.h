// Scoped release of descriptors and memory. Lua errors and yields skip these, so bindings must not
// hold such a variable across a Lua call.
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

// Closes *fd if it is open and marks it closed. Keeps errno.
static inline void fd_close(int *fd) {
    if (*fd >= 0) {
        int saved = errno;
        close(*fd);
        errno = saved;
        *fd = -1;
    }
}

// Moves ownership out of *fd.
static inline int fd_take(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void cleanup_free(void *pointer) {
    free(*(void **)pointer);
}

#define AUTO_CLOSE __attribute__((cleanup(fd_close)))
#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
