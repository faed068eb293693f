// Each difference is one record, with numbers of four bytes, the lowest first: the old mode and the
// new one (0 for no such path), the marks, and the path's size and bytes. For a patch, the old and
// the new contents follow in the path's form.
#include "base/cleanup.h"
#include "base/memory.h"
#include "tree/ignoring.h"
#include "tree/operations.h"
#include "tree/overlay.h"
#include "tree/parallel.h"
#include "tree/tracked.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

enum { MOST_OUTPUT = 1 << 30 };

// How an overlay notes that it hides what lies below a path.
enum { MARK_OLD_HIDES = 1, MARK_NEW_HIDES = 2 };

struct level {
    struct node_pairing entries;
    size_t path_size;
};

struct comparison {
    struct worker worker;
    struct cursor lower;
    bool for_patch;
    const char *host;
    struct buffer path;
    struct buffer levels;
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

// Sets `opened` where the bytes are in a file of their own.
static struct extent find_contents(struct comparison *comparison, const struct node *file,
                                   bool stored, int *opened) {
    if (stored && !file->is_lower) {
        return pack_find(&comparison->worker.reader, file);
    }
    struct stat status;
    *opened = cursor_open_file(file->is_lower ? &comparison->lower : &comparison->worker.cursor,
                               file->source ? file->source : file, &status);
    return (struct extent){*opened, 0};
}

static const char *read_contents(struct comparison *comparison, const struct node *file,
                                 bool stored) {
    char *bytes = buffer_reserve(&comparison->worker.scratch, file->size + 1);
    AUTO_CLOSE int opened = -1;
    if (file->size > 0) {
        extent_read(find_contents(comparison, file, stored, &opened), bytes, file->size, file);
    }
    return bytes;
}

static void put_contents(struct comparison *comparison, const struct node *node, bool stored) {
    uint64_t size = !node ? 0 : node->target ? strlen(node->target) : node->size;
    put_size(comparison, size);
    if (size > 0) {
        fwrite(node->target ? node->target : read_contents(comparison, node, stored), 1, size,
               stdout);
    }
}

static void put_record(struct comparison *comparison, const struct node *older,
                       const struct node *newer) {
    put_number(older ? older->mode : 0);
    put_number(newer ? newer->mode : 0);
    put_number((overlay_hides(older) ? MARK_OLD_HIDES : 0) |
               (overlay_hides(newer) ? MARK_NEW_HIDES : 0));
    put_size(comparison, buffer_size(&comparison->path));
    fwrite(buffer_data(&comparison->path), 1, buffer_size(&comparison->path), stdout);
    if (comparison->for_patch) {
        put_contents(comparison, older, true);
        put_contents(comparison, newer, false);
    }
}

static bool same_contents(struct comparison *comparison, const struct node *older,
                          const struct node *newer) {
    if (older->size != newer->size || !S_ISREG(newer->mode) || newer->size == 0) {
        return older->size == newer->size &&
               (!newer->target || strcmp(older->target, newer->target) == 0);
    }
    if (older->is_lower
            ? newer->is_lower
            : node_is_unchanged(newer) && newer->earlier->place.pack == older->place.pack &&
                  newer->earlier->place.offset == older->place.offset) {
        return true;
    }
    AUTO_CLOSE int opened_old = -1;
    AUTO_CLOSE int opened_new = -1;
    return extent_equal(find_contents(comparison, older, true, &opened_old),
                        find_contents(comparison, newer, false, &opened_new), newer);
}

static bool differ(struct comparison *comparison, const struct node *older,
                   const struct node *newer) {
    if (!older || !newer) {
        return older != newer;
    }
    bool same_status = comparison->for_patch
                           ? ((older->mode ^ newer->mode) & (S_IFMT | S_IXUSR)) == 0
                           : older->mode == newer->mode && older->uid == newer->uid &&
                                 older->gid == newer->gid &&
                                 overlay_hides(older) == overlay_hides(newer);
    return !same_status || !same_contents(comparison, older, newer);
}

static bool is_file_within(const struct node *node, uint64_t limit) {
    return node && S_ISREG(node->mode) && node->size <= limit;
}

static void take_host_rules(const struct comparison *comparison, struct node *folder) {
    if (!comparison->host || (folder->depth != 1 && !node_child(folder, GIT_FOLDER))) {
        return;
    }
    const struct node *top = folder;
    while (top->depth > 1) {
        top = top->parent;
    }
    AUTO_BUFFER struct buffer path = {0};
    buffer_append_text(&path, comparison->host);
    buffer_append(&path, "/", 1);
    node_append_path(folder, top, &path);
    AUTO_CLOSE int fd = open(buffer_data(&path), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        ignoring_take_outside(folder, fd, comparison->host, true);
    }
}

static void take_rules(struct comparison *comparison, struct node *folder, bool stored) {
    if (!folder) {
        return;
    }
    ignoring_enter(folder);
    take_host_rules(comparison, folder);
    const struct node *rules = node_child(folder, IGNORE_FILE);
    if (is_file_within(rules, IGNORE_FILE_LIMIT)) {
        ignoring_take_rules(folder, read_contents(comparison, rules, stored), rules->size);
    }
    const struct node *index = node_child(node_child(folder, GIT_FOLDER), GIT_INDEX);
    if (is_file_within(index, TRACKED_LIMIT)) {
        ignoring_take_index(folder, read_contents(comparison, index, stored), index->size);
    }
}

static void enter(struct comparison *comparison, struct node *older, struct node *newer) {
    if (comparison->for_patch) {
        take_rules(comparison, older, true);
        take_rules(comparison, newer, false);
    }
    struct level level = {{.left = older, .right = newer}, buffer_size(&comparison->path)};
    buffer_append(&comparison->levels, &level, sizeof level);
}

static const struct node *if_in_git(const struct node *node) {
    return node && (S_ISREG(node->mode) || S_ISLNK(node->mode)) ? node : NULL;
}

// A path stays in a patch if either side would have git track it.
static bool is_outside_patch(const struct node *older, const struct node *newer, const char *name) {
    return strcasecmp(name, ".git") == 0 ||
           ((!older || ignoring_excludes(older)) && (!newer || ignoring_excludes(newer)));
}

static void compare_entry(struct comparison *comparison, struct node *older, struct node *newer) {
    const struct node *either = older ? older : newer;
    if (comparison->for_patch && is_outside_patch(older, newer, either->name)) {
        return;
    }
    buffer_append(&comparison->path, "/", 1);
    buffer_append_text(&comparison->path, either->name);
    const struct node *before = comparison->for_patch ? if_in_git(older) : older;
    const struct node *after = comparison->for_patch ? if_in_git(newer) : newer;
    if (differ(comparison, before, after)) {
        put_record(comparison, before, after);
    }
    if ((older && older->child_count > 0) || (newer && newer->child_count > 0)) {
        enter(comparison, older, newer);
    }
}

static const struct node *follow(const struct node *node, const char *path) {
    AUTO_FREE char *names = memory_copy_text(path);
    for (char *rest = names, *name; (name = strsep(&rest, "/"));) {
        node = node_child(node, name);
    }
    return node && S_ISDIR(node->mode) ? node : NULL;
}

void tree_compare(const struct tree *old_tree, int store, const struct tree *new_tree,
                  bool for_patch, const struct overlay *overlay, const char *host) {
    struct comparison comparison = {.worker = {.cursor.tree = new_tree, .reader.directory = store},
                                    .lower.tree = overlay ? &overlay->lower : NULL,
                                    .for_patch = for_patch,
                                    .host = host};
    struct node *roots[] = {old_tree->root, new_tree->root};
    for (size_t i = 0; overlay && i < COUNT_OF(roots); i++) {
        roots[i] = overlay_merge(follow(roots[i], overlay->upper), overlay->lower.root->children);
    }
    enter(&comparison, roots[0], roots[1]);
    while (buffer_size(&comparison.levels) > 0) {
        struct level *level = (struct level *)(comparison.levels.block + comparison.levels.end) - 1;
        struct node *older;
        struct node *newer;
        comparison.path.end = level->path_size;
        if (!node_next_pair(&level->entries, &older, &newer)) {
            comparison.levels.end -= sizeof *level;
        } else if (!for_patch || newer ||
                   older->depth > 1) { // a patch is of the scanned folder alone
            compare_entry(&comparison, older, newer);
        }
    }
    cursor_close(&comparison.lower);
    worker_finish(&comparison.worker);
}
