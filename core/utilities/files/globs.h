// Shell patterns, as options such as --exclude gather them. Zeroed means none.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

struct globs {
    struct buffer text; // each with its NUL
};

void globs_add(struct globs *globs, const char *pattern);

// One from each line. A file that cannot be read ends the process.
void globs_add_file(struct globs *globs, const char *name);

void globs_free(struct globs *globs);

static inline bool globs_exist(const struct globs *globs) {
    return buffer_size(&globs->text) > 0;
}

// `flags` are fnmatch's.
bool globs_match(const struct globs *globs, const char *name, int flags);

// Whether one matches the path, or what follows any of its slashes.
bool globs_match_tail(const struct globs *globs, const char *path, int flags);
