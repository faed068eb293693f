#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "tree/attributes.h"
#include "tree/operations.h"
#include "tree/parallel.h"

#include <fcntl.h>

static void check(int result, const struct node *node) {
    if (result < 0) {
        tree_fail("cannot make", node);
    }
}

static void times_of(const struct node *node, struct timespec times[2]) {
    times[0] = (struct timespec){(time_t)node->accessed.seconds, (long)node->accessed.nanoseconds};
    times[1] = (struct timespec){(time_t)node->modified.seconds, (long)node->modified.nanoseconds};
}

// A change of owner clears the set-id bits and capabilities, so it comes first.
static void finish_open(struct node *node, int fd) {
    struct stat status;
    struct timespec times[2];
    times_of(node, times);
    check(futimens(fd, times), node);
    check(fstat(fd, &status), node);
    bool other_owner = status.st_uid != node->uid || status.st_gid != node->gid;
    bool other_mode = status.st_mode != node->mode || node->attributes.size > 0;
    if (other_owner) {
        check(fchown(fd, (uid_t)node->uid, (gid_t)node->gid), node);
    }
    if (other_mode) {
        attributes_write(node, fd);
        check(fchmod(fd, node->mode & ALLPERMS), node);
    }
    if (other_owner || other_mode) {
        check(fstat(fd, &status), node);
    }
    node_take_stamp(node, &status);
}

static void stamp(struct node *node, int directory) {
    struct stat status;
    check(fstatat(directory, node->name, &status, AT_SYMLINK_NOFOLLOW), node);
    node_take_stamp(node, &status);
}

static void make_file(struct worker *worker, struct node *node, int directory) {
    mode_t mode = node->attributes.size > 0 ? S_IRUSR | S_IWUSR : node->mode & ACCESSPERMS;
    AUTO_CLOSE int fd =
        openat(directory, node->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    check(fd, node);
    if (node->flags & NODE_ALIGNED) {
        extent_copy(pack_find(&worker->reader, node), (struct extent){fd, 0}, node);
    } else if (node->size > 0) {
        struct extent stored = pack_find(&worker->reader, node);
        char *bytes = buffer_reserve(&worker->scratch, node->size);
        extent_read(stored, bytes, node->size, node);
        check(file_write_all(fd, bytes, node->size), node);
    }
    finish_open(node, fd);
}

// Links, named pipes, sockets and an overlay's marks for removed files. None of them is opened.
static void make_other(struct node *node, int directory) {
    struct timespec times[2];
    times_of(node, times);
    check(S_ISLNK(node->mode) ? symlinkat(node->target, directory, node->name)
                              : mknodat(directory, node->name, (mode_t)node->mode, node->size),
          node);
    check(fchownat(directory, node->name, (uid_t)node->uid, (gid_t)node->gid, AT_SYMLINK_NOFOLLOW),
          node);
    check(utimensat(directory, node->name, times, AT_SYMLINK_NOFOLLOW), node);
    stamp(node, directory);
}

static void make_entry(struct worker *worker, struct node *node) {
    int directory = cursor_move(&worker->cursor, node->parent);
    if (S_ISREG(node->mode)) {
        make_file(worker, node, directory);
    } else {
        make_other(node, directory);
    }
}

static void make_folders(struct worker *worker, struct node *folder) {
    for (size_t i = 0; i < folder->child_count; i++) {
        struct node *child = &folder->children[i];
        if (S_ISDIR(child->mode)) {
            int directory = cursor_move(&worker->cursor, folder);
            struct stat status;
            check(mkdirat(directory, child->name, (child->mode & ACCESSPERMS) | S_IRWXU), child);
            check(fstatat(directory, child->name, &status, AT_SYMLINK_NOFOLLOW), child);
            child->device = status.st_dev;
            child->inode = status.st_ino;
        }
    }
}

static void make_hard_links(const struct tree *tree) {
    struct cursor from = {.tree = tree};
    struct cursor to = {.tree = tree};
    for (size_t i = 0; i < tree->count; i++) {
        const struct node *node = tree->order[i];
        if (node->first_name) {
            struct node *first = tree->order[node->first_name];
            int directory = cursor_move(&from, first->parent);
            check(linkat(directory, first->name, cursor_move(&to, node->parent), node->name, 0),
                  node);
            stamp(first, directory);
        }
    }
    for (size_t i = 0; i < tree->count; i++) {
        struct node *node = tree->order[i];
        if (node->first_name) {
            node->inode = tree->order[node->first_name]->inode;
            node->changed = tree->order[node->first_name]->changed;
        }
    }
    cursor_close(&from);
    cursor_close(&to);
}

// Last and from the bottom up: a folder's mode may shut its maker out, and what is made in a folder
// inherits from it and moves its time.
static void finish_folders(const struct tree *tree) {
    struct cursor cursor = {.tree = tree};
    for (size_t i = tree->count; --i > 0;) {
        struct node *node = tree->order[i];
        if (S_ISDIR(node->mode)) {
            AUTO_CLOSE int fd = openat(cursor_move(&cursor, node->parent), node->name,
                                       O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
            check(fd, node);
            finish_open(node, fd);
        }
    }
    cursor_close(&cursor);
}

void tree_unpack(struct tree *tree, int store, struct owner owner) {
    tree_arrange(tree);
    AUTO_FREE struct node **entries = memory_resize(NULL, tree->count * sizeof(struct node *));
    size_t count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        struct node *node = tree->order[i];
        node->flags &= ~(uint64_t)NODE_UNSURE;
        if (owner.given) {
            node->uid = owner.uid;
            node->gid = owner.gid;
        }
        if (!S_ISDIR(node->mode) && !node->first_name) {
            entries[count++] = node;
        }
    }
    struct worker model = {.cursor.tree = tree, .reader.directory = store};
    parallel_walk(&model, make_folders);
    parallel_each(&model, entries, count, make_entry);
    make_hard_links(tree);
    finish_folders(tree);
    tree_doubt_recent(tree, tree_clock());
}
