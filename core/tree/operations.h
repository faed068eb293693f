// What the program does. A stored tree is a folder with a manifest and packs.
#pragma once

#include "tree/tree.h"

#include <sys/types.h>

struct selection {
    char **names;    // the entries of the top folder to take; ends with NULL
    char **left_out; // fnmatch patterns for the paths of folders to skip; ends with NULL
};

// Lists the files in `tree->folder`, and ties each to its node in `index`, which may be NULL.
void tree_scan(struct tree *tree, const struct tree *index, const struct selection *selection);

// One step of a scan: gives the folder that is open as `fd` its children.
struct worker;
void scan_entries(struct worker *worker, struct node *folder, int fd);

// Whether the workspace in `stored->folder` is certain to be as it was stored.
bool tree_is_unchanged(struct tree *stored, const struct selection *selection);

// Stores a scanned tree in an empty folder. Files that are as the index says are not stored again
// where one of the `stores` has their pack.
void tree_save(struct tree *tree, int store, const int *stores, size_t store_count);

struct owner {
    bool given;
    uid_t uid;
    gid_t gid;
};

// Makes a stored tree's files in `tree->folder`, and gives the nodes their new stamps.
void tree_unpack(struct tree *tree, int store, struct owner owner);

struct overlay {
    const char *upper; // its path in both trees
    struct tree lower; // scanned as a workspace
};

// Writes to stdout how a scanned tree differs from a stored one, whose root may be NULL. With
// `for_patch`: only files and links that git would take, and their contents too. With an
// `overlay`: only what that mount shows. `host`, a real path or NULL, is the folder that a patch is
// for, whose checkout has rules too.
void tree_compare(const struct tree *old, int store, const struct tree *new, bool for_patch,
                  const struct overlay *overlay, const char *host);
