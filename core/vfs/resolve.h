// From a path as a program gives it to a place in a mount.
#pragma once

#include "vfs/vfs.h"

#include <errno.h>
#include <limits.h>

struct target {
    char path[PATH_MAX]; // absolute and folded
    struct place place;
    bool needs_directory; // it was written with a slash or a dot at its end
    bool ends_in_dot;
};

typedef int target_function(const struct target *target, void *context);

// Calls `function` for the path, and returns its result. The first call takes the path as it is
// written; only if that fails with ELOOP are its links followed, for a second.
int resolve_and_call(const char *path, bool follow, target_function *function, void *context);

// Follows every link on the way, and with `follow` one at the end. The last name need not exist.
int resolve(const char *path, bool follow, struct target *target);

bool target_is_read_only(const struct target *target);
int target_stat(const struct target *target, struct stat *status);
ssize_t target_read_link(const struct target *target, char *text, size_t size);

static inline int fail_with(int number) {
    errno = number;
    return -1;
}
