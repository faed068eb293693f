// Each difference is one record, with numbers of four bytes, the lowest first: the old mode and the
// new one (0 for no such path), the marks, and the path's size and bytes. For a patch, the old and
// the new contents follow in the path's form.
#include "base/cleanup.h"
#include "tree/attributes.h"
#include "tree/ignoring.h"
#include "tree/operations.h"
#include "tree/parallel.h"

#include <endian.h>
#include <stdio.h>
#include <string.h>

enum { MOST_OUTPUT = 1 << 30 };

// How an overlay notes that it hides what lies below a path.
enum { MARK_OLD_HIDES = 1, MARK_NEW_HIDES = 2 };

// Two folders whose entries are being matched. Either may be NULL.
struct pair {
    struct node *old;
    struct node *new;
    size_t next_old;
    size_t next_new;
    size_t path_size;
};

struct comparison {
    struct worker worker;
    bool for_patch;
    struct buffer path;
    struct buffer pairs;
    uint64_t output_size;
};

static void put_number(uint64_t number) {
    fwrite(&(uint32_t){htole32((uint32_t)number)}, sizeof(uint32_t), 1, stdout);
}

static void put_size(struct comparison *comparison, uint64_t size) {
    if (size > MOST_OUTPUT || (comparison->output_size += size) > MOST_OUTPUT) {
        tree_fail_as("LIMIT", "the differences are over the limit of 1 GiB", NULL);
    }
    put_number(size);
}

static const char *read_contents(struct worker *worker, const struct node *file, bool stored) {
    char *bytes = buffer_reserve(&worker->scratch, file->size + 1);
    if (file->size > 0) {
        struct stat status;
        AUTO_CLOSE int fd = stored ? -1 : cursor_open_file(&worker->cursor, file, &status);
        extent_read(stored ? pack_find(&worker->reader, file) : (struct extent){fd, 0}, bytes,
                    file->size, file);
    }
    return bytes;
}

static void put_contents(struct comparison *comparison, const struct node *node, bool stored) {
    uint64_t size = !node ? 0 : node->target ? strlen(node->target) : node->size;
    put_size(comparison, size);
    if (size > 0) {
        fwrite(node->target ? node->target : read_contents(&comparison->worker, node, stored), 1,
               size, stdout);
    }
}

static bool hides(const struct node *node) {
    return node && (S_ISDIR(node->mode) ? attributes_include(node, "user.overlay.opaque")
                                        : S_ISCHR(node->mode) && node->size == 0);
}

static void put_record(struct comparison *comparison, const struct node *old,
                       const struct node *new) {
    put_number(old ? old->mode : 0);
    put_number(new ? new->mode : 0);
    put_number((hides(old) ? MARK_OLD_HIDES : 0) | (hides(new) ? MARK_NEW_HIDES : 0));
    put_size(comparison, buffer_size(&comparison->path));
    fwrite(buffer_data(&comparison->path), 1, buffer_size(&comparison->path), stdout);
    if (comparison->for_patch) {
        put_contents(comparison, old, true);
        put_contents(comparison, new, false);
    }
}

static bool same_contents(struct worker *worker, const struct node *old, const struct node *new) {
    if (old->size != new->size || !S_ISREG(new->mode) || new->size == 0) {
        return old->size == new->size && (!new->target || strcmp(old->target, new->target) == 0);
    }
    if (node_is_unchanged(new) && new->earlier->place.pack ==
                                      old->place.pack &&new->earlier->place.offset ==
                                      old->place.offset) {
        return true;
    }
    struct stat status;
    AUTO_CLOSE int fd = cursor_open_file(&worker->cursor, new, &status);
    return extent_equal((struct extent){fd, 0}, pack_find(&worker->reader, old), new);
}

static bool differ(struct comparison *comparison, const struct node *old, const struct node *new) {
    if (!old || !new) {
        return old != new;
    }
    bool same_status = comparison->for_patch ? ((old->mode ^ new->mode) & (S_IFMT | S_IXUSR)) == 0
                                             : old->mode == new->mode && old->uid == new->uid &&
                                                   old->gid == new->gid &&hides(old) == hides(new);
    return !same_status || !same_contents(&comparison->worker, old, new);
}

static void take_rules(struct worker *worker, struct node *folder, bool stored) {
    const struct node *file = node_child(folder, IGNORE_FILE);
    bool usable = file && S_ISREG(file->mode) && file->size <= IGNORE_FILE_LIMIT;
    if (folder) {
        ignoring_enter(folder, usable ? read_contents(worker, file, stored) : NULL,
                       usable ? file->size : 0);
    }
}

static void enter(struct comparison *comparison, struct node *old, struct node *new) {
    if (comparison->for_patch) {
        take_rules(&comparison->worker, old, true);
        take_rules(&comparison->worker, new, false);
    }
    struct pair pair = {.old = old, .new = new, .path_size = buffer_size(&comparison->path)};
    buffer_append(&comparison->pairs, &pair, sizeof pair);
}

static const struct node *if_in_git(const struct node *node) {
    return node && (S_ISREG(node->mode) || S_ISLNK(node->mode)) ? node : NULL;
}

// A path stays in a patch if either side would have git track it.
static bool is_outside_patch(const struct node *old, const struct node *new, const char *name) {
    return strcasecmp(name, ".git") == 0 ||
           ((!old || ignoring_excludes(old)) && (!new || ignoring_excludes(new)));
}

static void compare_entry(struct comparison *comparison, struct node *old, struct node *new) {
    const struct node *either = old ? old : new;
    if (comparison->for_patch && is_outside_patch(old, new, either->name)) {
        return;
    }
    buffer_append(&comparison->path, "/", 1);
    buffer_append(&comparison->path, either->name, strlen(either->name));
    const struct node *before = comparison->for_patch ? if_in_git(old) : old;
    const struct node *after = comparison->for_patch ? if_in_git(new) : new;
    if (differ(comparison, before, after)) {
        put_record(comparison, before, after);
    }
    if ((old && old->child_count > 0) || (new &&new->child_count > 0)) {
        enter(comparison, old, new);
    }
}

static struct node *child_at(const struct node *folder, size_t position) {
    return folder && position < folder->child_count ? &folder->children[position] : NULL;
}

void tree_compare(const struct tree *old_tree, int store, const struct tree *new_tree,
                  bool for_patch) {
    struct comparison comparison = {.worker = {.cursor.tree = new_tree, .reader.directory = store},
                                    .for_patch = for_patch};
    enter(&comparison, old_tree->root, new_tree->root);
    while (buffer_size(&comparison.pairs) > 0) {
        struct pair *pair = (struct pair *)(comparison.pairs.block + comparison.pairs.end) - 1;
        struct node *old = child_at(pair->old, pair->next_old);
        struct node *new = child_at(pair->new, pair->next_new);
        if (!old && !new) {
            comparison.pairs.end -= sizeof *pair;
            continue;
        }
        int order = !old ? 1 : !new ? -1 : strcmp(old->name, new->name);
        pair->next_old += order <= 0;
        pair->next_new += order >= 0;
        comparison.path.end = pair->path_size;
        // A patch covers only the folder that was scanned.
        if (!for_patch || order >= 0 || old->depth > 1) {
            compare_entry(&comparison, order <= 0 ? old : NULL, order >= 0 ? new : NULL);
        }
    }
    worker_finish(&comparison.worker);
}
