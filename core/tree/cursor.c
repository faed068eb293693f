#include "tree/cursor.h"

#include "base/cleanup.h"

#include <fcntl.h>

// Reading should leave no trace, but only a file's owner may ask for that.
static int open_quietly(int directory, const char *name, int flags) {
    flags |= O_RDONLY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(directory, name, flags | O_NOATIME);
    return fd < 0 && errno == EPERM ? openat(directory, name, flags) : fd;
}

void cursor_close(struct cursor *cursor) {
    if (cursor->at) {
        fd_close(&cursor->fd);
        cursor->at = NULL;
    }
}

static void settle(struct cursor *cursor, const struct node *folder, int fd) {
    cursor_close(cursor);
    cursor->at = folder;
    cursor->fd = fd;
}

// Closes the cursor where ".." is not the folder that it came through.
static void climb(struct cursor *cursor) {
    const struct node *parent = cursor->at->parent;
    AUTO_CLOSE int fd = open_quietly(cursor->fd, "..", O_DIRECTORY);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == parent->inode &&
        status.st_dev == parent->device) {
        settle(cursor, parent, fd_take(&fd));
    } else {
        cursor_close(cursor);
    }
}

static void descend(struct cursor *cursor, const struct node *child) {
    const char *name = child->depth == 1 && cursor->tree->is_workspace ? "." : child->name;
    int fd = open_quietly(cursor->at ? cursor->fd : cursor->tree->folder, name, O_DIRECTORY);
    if (fd < 0) {
        tree_fail("cannot open", child);
    }
    settle(cursor, child, fd);
}

static const struct node *common_ancestor(const struct node *a, const struct node *b) {
    while (a != b) {
        if (a->depth > b->depth) {
            a = a->parent;
        } else {
            b = b->parent;
        }
    }
    return a;
}

int cursor_move(struct cursor *cursor, const struct node *folder) {
    if (folder->depth == 0) {
        return cursor->tree->folder;
    }
    if (cursor->at && cursor->at != folder) {
        const struct node *fork = common_ancestor(cursor->at, folder);
        if (fork->depth <= cursor->at->depth - fork->depth) { // the way from the top is shorter
            cursor_close(cursor);
        }
        while (cursor->at && cursor->at != fork) {
            climb(cursor);
        }
    }
    AUTO_BUFFER struct buffer way = {0};
    for (; folder != cursor->at && folder->depth > 0; folder = folder->parent) {
        node_push(&way, folder);
    }
    for (const struct node *next; (next = node_pop(&way));) {
        descend(cursor, next);
    }
    return cursor->fd;
}

int cursor_open_file(struct cursor *cursor, const struct node *file, struct stat *status) {
    int fd = open_quietly(cursor_move(cursor, file->parent), file->name, O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, status) < 0) {
        tree_fail("cannot read", file);
    }
    if (!S_ISREG(status->st_mode)) {
        tree_fail_as("CHANGED", "something keeps changing", file);
    }
    return fd;
}
