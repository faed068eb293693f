#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "tree/attributes.h"
#include "tree/ignoring.h"
#include "tree/operations.h"
#include "tree/parallel.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <string.h>

enum { LISTING_STEP = 32 << 10 };

static atomic_size_t nodes_found;

static int by_text(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void count_nodes(size_t count) {
    if (atomic_fetch_add(&nodes_found, count) + count >= TREE_MOST_NODES) {
        tree_fail_as("LIMIT", "there are more than 20 million files", NULL);
    }
}

// Gives the names a block of their own, which the nodes will point into.
static void list_names(struct worker *worker, const struct node *folder, int fd,
                       struct buffer *names) {
    AUTO_BUFFER struct buffer texts = {0};
    char *entries = buffer_reserve(&worker->scratch, LISTING_STEP);
    for (ssize_t size; (size = getdents64(fd, entries, LISTING_STEP)) != 0;) {
        if (size < 0) {
            tree_fail("cannot list", folder);
        }
        const struct dirent64 *entry;
        size_t count = 0;
        for (ssize_t at = 0; at < size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(entries + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
                buffer_append(&texts, entry->d_name, strlen(entry->d_name) + 1);
                count++;
            }
        }
        count_nodes(count);
    }
    size_t size = buffer_size(&texts);
    char *block = size ? memcpy(memory_resize(NULL, size), buffer_data(&texts), size) : NULL;
    for (size_t at = 0; at < size; at += strlen(block + at) + 1) {
        buffer_append(names, &(char *){block + at}, sizeof(char *));
    }
}

static bool is_left_out(const struct node *folder, char **patterns) {
    for (; *patterns; patterns++) {
        size_t depth = 1;
        for (const char *slash = *patterns; (slash = strchr(slash, '/')); slash++) {
            depth++;
        }
        if (depth == folder->depth) {
            AUTO_BUFFER struct buffer path = {0};
            node_append_path(folder, NULL, &path);
            if (fnmatch(*patterns, buffer_data(&path), FNM_PATHNAME) == 0) {
                return true;
            }
        }
    }
    return false;
}

static void read_target(struct node *node, int fd) {
    if (node_is_unchanged(node)) {
        node->target = node->earlier->target;
        return;
    }
    char target[PATH_MAX + 1];
    ssize_t size = readlinkat(fd, node->name, target, PATH_MAX);
    if (size < 0) {
        tree_fail("cannot read the link", node);
    }
    target[size] = '\0';
    node->target = memory_copy_text(target);
}

// False for an entry that is gone or is not wanted.
static bool examine(const struct worker *worker, struct node *node, int fd) {
    const struct selection *selection = worker->context;
    bool in_workspace = worker->cursor.tree->is_workspace;
    struct stat status;
    const char *name = in_workspace && node->depth == 1 ? "." : node->name;
    if (fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
        if (errno != ENOENT) {
            tree_fail("cannot look at", node);
        }
        return false;
    }
    node_take_status(node, &status);
    if (in_workspace) {
        node->mode &= S_IFMT | ACCESSPERMS;
        bool is_special = !S_ISREG(node->mode) && !S_ISDIR(node->mode) && !S_ISLNK(node->mode);
        if (is_special || ignoring_excludes(node)) {
            return false;
        }
    }
    if (S_ISLNK(node->mode)) {
        read_target(node, fd);
    }
    if (S_ISDIR(node->mode)) {
        return !is_left_out(node, selection->left_out);
    }
    return !replacement_is_temporary(node->name, NULL);
}

static void add_children(const struct worker *worker, struct node *folder, int fd, char **names,
                         size_t count) {
    qsort(names, count, sizeof *names, by_text);
    bool has_rules = false;
    if (worker->cursor.tree->is_workspace) {
        has_rules = bsearch(&(char *){IGNORE_FILE}, names, count, sizeof *names, by_text);
        bool has_git = bsearch(&(char *){GIT_FOLDER}, names, count, sizeof *names, by_text);
        ignoring_enter_folder(worker->cursor.tree, folder, fd, has_rules, has_git);
    }
    folder->children = memory_resize(NULL, count * sizeof *folder);
    const struct node *earlier = folder->earlier;
    size_t next = 0; // both lists are sorted
    for (size_t i = 0; i < count; i++) {
        struct node *node = &folder->children[folder->child_count];
        *node = (struct node){.name = names[i], .parent = folder, .depth = folder->depth + 1};
        for (int order = -1; earlier && next < earlier->child_count && order < 0;
             next += order <= 0) {
            order = strcmp(earlier->children[next].name, node->name);
            node->earlier = order == 0 ? &earlier->children[next] : NULL;
        }
        folder->child_count += examine(worker, node, fd);
    }
    // Rules that leave out their own file have no stamp here, and they hold for all below.
    folder->flags |= has_rules && !node_child(folder, IGNORE_FILE) ? NODE_UNSURE : 0;
    for (size_t i = 0; (folder->flags & NODE_UNSURE) && i < folder->child_count; i++) {
        folder->children[i].flags |= S_ISDIR(folder->children[i].mode) ? NODE_UNSURE : 0;
    }
}

void scan_entries(struct worker *worker, struct node *folder, int fd) {
    const struct selection *selection = worker->context;
    AUTO_BUFFER struct buffer names = {0};
    if (folder->depth > 0) {
        list_names(worker, folder, fd, &names);
    }
    for (char **name = selection->names; folder->depth == 0 && *name; name++) {
        count_nodes(1);
        buffer_append(&names, name, sizeof *name);
    }
    if (buffer_size(&names) > 0) {
        add_children(worker, folder, fd, (char **)buffer_data(&names),
                     buffer_size(&names) / sizeof(char *));
    }
}

static void scan_folder(struct worker *worker, struct node *folder) {
    int fd = cursor_move(&worker->cursor, folder);
    if (node_is_unchanged(folder)) {
        folder->attributes = folder->earlier->attributes;
    } else if (folder->depth > 0 && !worker->cursor.tree->is_workspace) {
        attributes_read(folder, fd);
    }
    scan_entries(worker, folder, fd);
}

void tree_scan(struct tree *tree, const struct tree *index, const struct selection *selection) {
    struct moment began = tree_clock();
    tree->root = memory_zeroed(sizeof *tree->root);
    *tree->root = (struct node){.name = "", .mode = S_IFDIR, .earlier = index ? index->root : NULL};
    parallel_walk(&(struct worker){.cursor.tree = tree, .context = selection}, scan_folder);
    tree->outside_rules = ignoring_outside_digest();
    tree_arrange(tree);
    tree_doubt_recent(tree, began);
}
