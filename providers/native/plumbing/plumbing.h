// Connects a running native sandbox to a gateway. The guest has no capability to do any of this;
// its caller has, as the owner of its user namespace.
//
// All but binding.c runs in a child that shares the caller's memory and descriptors while the
// caller's thread waits.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { MOST_OVERLAY_FILES = 8 };

// inside.c
// Runs `work` in these namespaces of the process, and in its user namespace.
int run_inside(int pidfd, int namespaces, int (*work)(void *argument, struct error *error),
               void *argument, struct error *error);

// overlay.c
// Shows files in a folder, and over others.
struct overlay {
    const char *folder;
    const char *stamp; // the name of an empty file, by which the same overlay is known again
    struct overlay_file {
        const char *name;
        const char *bytes;
        size_t size;
    } files[MOST_OVERLAY_FILES];
    size_t count;
    char **covers; // pairs of a name and a path that it covers if that exists, then NULL
    // For a root that can be written to, or else NULL: a text, and the files that get it added if
    // they exist.
    const char *addition;
    char **extended;
    const char *merged; // the one of `files` that gets the first of `extended` added in turn
    char **created;     // pairs of a path and its text, then NULL
    const char *linked; // a folder that, if it exists, gets a link STEM.pem to each of `created`
    bool is_root;
};
// Takes a `struct overlay`.
int overlay_show(void *argument, struct error *error);
