// Shell patterns, as options such as --exclude gather them. Zeroed means none.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

struct patterns {
    struct buffer text; // each with its NUL
};

void patterns_add(struct patterns *patterns, const char *pattern);

// One from each line. A file that cannot be read ends the process with `status`.
void patterns_add_file(struct patterns *patterns, const char *name, int status);

void patterns_free(struct patterns *patterns);

static inline bool patterns_exist(const struct patterns *patterns) {
    return buffer_size(&patterns->text) > 0;
}

// `flags` are fnmatch's.
bool patterns_match(const struct patterns *patterns, const char *name, int flags);

// Whether one matches the path, or what follows any of its slashes.
bool patterns_match_tail(const struct patterns *patterns, const char *path, int flags);
