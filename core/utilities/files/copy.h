// Copies files and trees, for cp, mv and install.
#pragma once

#include "utilities/files/placement.h"
#include "utilities/walk.h"

enum {
    PRESERVE_MODE = 1,
    PRESERVE_TIMES = 2,
    PRESERVE_OWNER = 4,
    PRESERVE_LINKS = 8,
    PRESERVE_ALL = 15,
};

enum copy_method { COPY_CONTENTS, COPY_AS_HARD_LINK, COPY_AS_SYMBOLIC_LINK };

struct copier {
    struct placement placement;
    enum walk_follow follow;
    enum copy_method method;
    unsigned preserve;
    bool default_mode; // new files take nothing from the source's permissions
    bool recursive;
    bool one_file_system;
    bool force;             // a target that cannot be opened is removed
    bool remove_first;      // every target is
    struct file_set linked; // sources with several names, and where each went
};

// Reports each failure, and then returns false.
bool copy_path(struct copier *copier, const char *source, const char *target);

// Copies a file that was just opened, and keeps its holes. Returns -1 and sets errno on failure.
int copy_contents(int from, int to, const struct stat *source);
