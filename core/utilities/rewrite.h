// An edit in place: the new contents are written beside the file, and take its place only when
// whole.
#pragma once

#include "base/error.h"
#include "utilities/input.h"

struct rewrite {
    char *target;
    char *temporary; // NULL unless a rewrite is under way
};

// Returns a descriptor for the new contents of a file that is open for reading, or -1. Close it
// before the commit. With `follow`, a link stays and the file that it leads to is replaced.
int rewrite_begin(struct rewrite *rewrite, const struct input *old, bool follow,
                  struct error *error);

// Keeps the old file unless `backup` is empty. That is a suffix, or a name in which each * stands
// for the file's.
int rewrite_commit(struct rewrite *rewrite, const char *backup, struct error *error);

// Call it after any failure. It does nothing if no rewrite is under way.
void rewrite_abandon(struct rewrite *rewrite);
