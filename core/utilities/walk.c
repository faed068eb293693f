#include "utilities/walk.h"

#include "base/directory.h"
#include "base/file.h"
#include "base/memory.h"
#include "utilities/quote.h"

#include <errno.h>
#include <error.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { STATUSES_AT_ONCE = 64 };

static int compare_names(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

int listing_read(struct listing *listing, const char *path, bool sorted) {
    if (directory_list(path, &listing->text) < 0) {
        return -1;
    }
    listing->path = memory_copy_text(path);
    struct buffer names = {0};
    for (struct directory_entry entry = {0}; directory_next(&listing->text, &entry);
         listing->count++) {
        buffer_append(&names, (const void *)&entry.name, sizeof entry.name);
    }
    buffer_append(&names, (const void *)&(char *){NULL}, sizeof(char *));
    listing->names = (char **)names.block;
    if (sorted) {
        qsort(listing->names, listing->count, sizeof *listing->names, compare_names);
    }
    return 0;
}

bool listing_status(struct listing *listing, size_t index, struct stat *status) {
    if (index < listing->first_status || index >= listing->end_status) {
        size_t count = MIN(listing->count - index, STATUSES_AT_ONCE);
        listing->statuses = memory_resize(listing->statuses, count * sizeof *status);
        listing->first_status = index;
        listing->end_status = index + count;
        directory_stat_names(listing->path, listing->names + index, count, listing->statuses);
    }
    const struct stat *found = &listing->statuses[index - listing->first_status];
    if (found->st_mode == 0 || S_ISLNK(found->st_mode)) {
        return false;
    }
    *status = *found;
    return true;
}

void listing_free(struct listing *listing) {
    buffer_free(&listing->text);
    free(listing->names);
    free(listing->path);
    free(listing->statuses);
    *listing = (struct listing){0};
}

static void fail(struct walk *walk, struct walk_entry *entry, enum walk_problem problem) {
    walk->failed = true;
    for (struct walk_entry *above = entry; above; above = above->parent) {
        above->is_incomplete = true;
    }
    if (walk->report) {
        walk->report(walk, entry, problem);
    } else if (problem == WALK_LOOP) {
        error(0, 0, "%s: recursive directory loop", quote_if_needed(entry->path));
    } else {
        error(0, errno, "cannot %s %s", problem == WALK_CANNOT_STAT ? "access" : "read directory",
              quote_name(entry->path));
    }
}

static bool follows(const struct walk *walk, const struct walk_entry *entry) {
    return walk->follow == WALK_FOLLOW_ALL || (walk->follow == WALK_FOLLOW_ROOT && !entry->parent);
}

static bool find_status(const struct walk *walk, struct walk_entry *entry) {
    // Many walks need the status of folders alone, and none of the files that follow.
    if (walk->changes_nothing && entry->listing && entry->type != DT_DIR &&
        listing_status(entry->listing, entry->index, &entry->status)) {
        return true;
    }
    bool follow = follows(walk, entry);
    int result = follow ? stat(entry->path, &entry->status) : -1;
    if (result < 0 && (!follow || errno == ENOENT || errno == ENOTDIR)) {
        result = lstat(entry->path, &entry->status); // a dangling link stands for itself
    }
    return result == 0;
}

const struct stat *walk_status(struct walk *walk, struct walk_entry *entry) {
    if (entry->has_status) {
        return &entry->status;
    }
    if (!find_status(walk, entry)) {
        fail(walk, entry, WALK_CANNOT_STAT);
        return NULL;
    }
    entry->has_status = true;
    entry->type = IFTODT(entry->status.st_mode);
    return &entry->status;
}

// The folder above `entry` that is the same one.
static const struct walk_entry *walk_loop_start(const struct walk_entry *entry) {
    const struct walk_entry *above = entry->parent;
    while (above && !is_same_file(&above->status, &entry->status)) {
        above = above->parent;
    }
    return above;
}

static bool needs_status(const struct walk *walk, const struct walk_entry *entry) {
    switch (entry->type) {
    case DT_UNKNOWN: return true;
    case DT_LNK: return follows(walk, entry);
    case DT_DIR: return walk->follow == WALK_FOLLOW_ALL || walk->one_file_system;
    default: return false;
    }
}

static void visit(struct walk *walk, struct walk_entry *entry, char *path);

static void visit_contents(struct walk *walk, struct walk_entry *folder, char *path) {
    AUTO_LISTING struct listing listing = {0};
    errno = ENAMETOOLONG;
    if (folder->path_size >= PATH_MAX || listing_read(&listing, path, walk->sorted) < 0) {
        fail(walk, folder, WALK_CANNOT_LIST);
        return;
    }
    char *name = path + folder->path_size;
    if (name[-1] != '/') {
        *name++ = '/';
    }
    for (size_t i = 0; i < listing.count && !walk->stopped; i++) {
        struct walk_entry child = {
            .path = path,
            .path_size = (size_t)(stpcpy(name, listing.names[i]) - path),
            .name = name,
            .depth = folder->depth + 1,
            .type = listing_type(listing.names[i]),
            .parent = folder,
            .listing = &listing,
            .index = i,
        };
        visit(walk, &child, path);
    }
    path[folder->path_size] = '\0';
}

static void visit(struct walk *walk, struct walk_entry *entry, char *path) {
    if (needs_status(walk, entry) && !walk_status(walk, entry)) {
        return;
    }
    if (entry->type == DT_DIR && walk->follow == WALK_FOLLOW_ALL && walk_loop_start(entry)) {
        fail(walk, entry, WALK_LOOP);
        return;
    }
    if (!walk->enter(walk, entry) || entry->type != DT_DIR) {
        return;
    }
    bool is_elsewhere = walk->one_file_system && entry->parent &&
                        entry->status.st_dev != entry->parent->status.st_dev;
    if (!is_elsewhere && !walk->stopped) {
        visit_contents(walk, entry, path);
    }
    if (walk->leave && !walk->stopped) {
        walk->leave(walk, entry);
    }
}

void walk_tree(struct walk *walk, const char *root) {
    size_t size = strlen(root);
    char *path = memory_resize(NULL, size + PATH_MAX + NAME_MAX + 2);
    memcpy(path, root, size + 1);
    visit(walk, &(struct walk_entry){.path = path, .path_size = size, .name = path}, path);
    free(path);
}
