// The paths that a checkout's index lists. Git applies no .gitignore to those.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

enum { TRACKED_LIMIT = 1 << 30 }; // bytes of an index, and of its paths

struct tracked {
    struct buffer paths;   // each ends with a NUL
    struct buffer entries; // in the order of their paths
};

enum tracking {
    TRACKING_NONE,
    TRACKING_PATH, // a file, or a folder with one below it
    TRACKING_SUBMODULE,
};

// An index that git would refuse lists nothing.
void tracked_read(struct tracked *tracked, const char *index, size_t size);

enum tracking tracked_find(const struct tracked *tracked, const char *path, bool is_folder);
