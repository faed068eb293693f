#include "tree/tree.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST_PATH_SHOWN = 300, COARSEST_STEP_SECONDS = 2 };

void tree_arrange(struct tree *tree) {
    struct buffer order = {0};
    AUTO_BUFFER struct buffer pending = {0};
    node_push(&order, tree->root);
    node_push(&pending, tree->root);
    for (const struct node *folder; (folder = node_pop(&pending));) {
        for (size_t i = 0; i < folder->child_count; i++) {
            struct node *child = &folder->children[i];
            node_push(&order, child);
            if (child->child_count > 0) {
                node_push(&pending, child);
            }
        }
    }
    tree->order = (struct node **)buffer_data(&order);
    tree->count = buffer_size(&order) / sizeof(struct node *);
}

void node_push(struct buffer *stack, const struct node *node) {
    buffer_append(stack, &node, sizeof(struct node *));
}

struct node *node_pop(struct buffer *stack) {
    struct node *node = NULL;
    if (buffer_size(stack) > 0) {
        stack->end -= sizeof(struct node *);
        memcpy(&node, stack->block + stack->end, sizeof(struct node *));
    }
    return node;
}

static int by_name(const void *name, const void *node) {
    return strcmp(name, ((const struct node *)node)->name);
}

const struct node *node_child(const struct node *folder, const char *name) {
    return folder && folder->child_count > 0
               ? bsearch(name, folder->children, folder->child_count, sizeof *folder, by_name)
               : NULL;
}

static struct node *child_at(const struct node *folder, size_t position) {
    return folder && position < folder->child_count ? &folder->children[position] : NULL;
}

bool node_next_pair(struct node_pairing *pairing, struct node **left, struct node **right) {
    struct node *a = child_at(pairing->left, pairing->next_left);
    struct node *b = child_at(pairing->right, pairing->next_right);
    int order = !a ? 1 : !b ? -1 : strcmp(a->name, b->name);
    *left = order <= 0 ? a : NULL;
    *right = order >= 0 ? b : NULL;
    pairing->next_left += *left != NULL;
    pairing->next_right += *right != NULL;
    return *left || *right;
}

void node_append_path(const struct node *node, const struct node *top, struct buffer *path) {
    size_t size = 0;
    for (const struct node *each = node; each != top && each->parent; each = each->parent) {
        size += strlen(each->name) + (size > 0);
    }
    char *start = buffer_reserve(path, size + 1);
    char *end = start + size;
    *end = '\0';
    for (; node && end > start; node = node->parent) {
        end -= strlen(node->name);
        memcpy(end, node->name, strlen(node->name));
        if (end > start) {
            *--end = '/';
        }
    }
    buffer_commit(path, size);
}

static struct moment moment_of(struct timespec time) {
    return (struct moment){(uint64_t)time.tv_sec, (uint64_t)time.tv_nsec};
}

void node_take_stamp(struct node *node, const struct stat *status) {
    node->device = status->st_dev;
    node->inode = status->st_ino;
    node->changed = moment_of(status->st_ctim);
    node->modified = moment_of(status->st_mtim);
}

void node_take_status(struct node *node, const struct stat *status) {
    node_take_stamp(node, status);
    node->mode = status->st_mode;
    node->uid = status->st_uid;
    node->gid = status->st_gid;
    node->size = S_ISREG(status->st_mode) ? (uint64_t)status->st_size : status->st_rdev;
    node->accessed = moment_of(status->st_atim);
    node->flags = status->st_nlink > 1 && !S_ISDIR(status->st_mode) ? NODE_LINKED : 0;
}

static bool same_moment(struct moment a, struct moment b) {
    return a.seconds == b.seconds && a.nanoseconds == b.nanoseconds;
}

bool node_is_unchanged(const struct node *node) {
    const struct node *earlier = node->earlier;
    return earlier && !(earlier->flags & NODE_UNSURE) && earlier->inode == node->inode &&
           earlier->mode == node->mode &&
           (earlier->size == node->size || earlier->flags & NODE_CLEANED) &&
           same_moment(earlier->changed, node->changed) &&
           same_moment(earlier->modified, node->modified);
}

struct moment tree_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return moment_of(now);
}

void tree_doubt_recent(struct tree *tree, struct moment now) {
    for (size_t i = 0; i < tree->count; i++) {
        struct moment changed = tree->order[i]->changed;
        // Some filesystems keep whole seconds only.
        uint64_t seconds = changed.seconds + (changed.nanoseconds ? 0 : COARSEST_STEP_SECONDS);
        if (seconds > now.seconds ||
            (seconds == now.seconds && changed.nanoseconds >= now.nanoseconds)) {
            tree->order[i]->flags |= NODE_UNSURE;
        }
    }
}

static _Noreturn void leave(const char *reason, const char *message, const struct node *node,
                            const char *cause) {
    static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&first);
    fprintf(stderr, "%s\n%s", reason ? reason : "EIO", message);
    if (node) {
        struct buffer path = {0};
        node_append_path(node, NULL, &path);
        size_t size = buffer_size(&path);
        size_t cut = size > LONGEST_PATH_SHOWN ? size - LONGEST_PATH_SHOWN : 0;
        fprintf(stderr, " %s%s", cut ? "..." : "", buffer_data(&path) + cut);
    }
    fprintf(stderr, "%s%s\n", cause ? ": " : "", cause ? cause : "");
    _exit(EXIT_FAILURE);
}

void tree_fail(const char *action, const struct node *node) {
    struct error error = {.number = errno};
    leave(error_reason(&error), action, node, strerror(error.number));
}

void tree_fail_as(const char *reason, const char *message, const struct node *node) {
    leave(reason, message, node, NULL);
}
