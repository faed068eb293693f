// The files that a search sees: those of this machine, or ones that are fetched from elsewhere.
#pragma once

#include "base/buffer.h"

enum { TREE_FILE = 'f', TREE_DIRECTORY = 'd', TREE_OTHER = 'o' };

// Both calls return -1 and set errno on failure. Paths are absolute.
struct tree {
    // Appends each entry as its kind, its name and a NUL. Links are TREE_OTHER.
    int (*list)(const struct tree *tree, const char *path, struct buffer *entries);
    // Returns a descriptor to read from.
    int (*open)(const struct tree *tree, const char *path);
    int threads; // how many may call at once
};

struct tree tree_of_this_machine(void);
