// Goes through a stored workspace and its files side by side. Folders whose stamps are as recorded
// need no listing and no matching of rules.
#include "tree/ignoring.h"
#include "tree/operations.h"
#include "tree/parallel.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>

static atomic_bool found_change;

// A folder's stamp also moves with the files that are left out.
static bool lists_the_same(struct worker *worker, struct node *folder) {
    struct node now = {.name = folder->name,
                       .parent = folder->parent,
                       .depth = folder->depth,
                       .mode = folder->mode,
                       .earlier = folder};
    scan_entries(worker, &now, cursor_move(&worker->cursor, folder));
    folder->ignore = now.ignore;
    bool same = now.child_count == folder->child_count && !(now.flags & ~folder->flags);
    for (size_t i = 0; same && i < now.child_count; i++) {
        const struct node *node = &now.children[i];
        same = S_ISDIR(node->mode) ? node->earlier && S_ISDIR(node->earlier->mode)
                                   : node_is_unchanged(node);
    }
    return same;
}

static bool has_stamp(const struct node *recorded, const struct stat *status) {
    struct node now = {.earlier = recorded};
    node_take_status(&now, status);
    now.mode &= S_IFMT | ACCESSPERMS;
    return node_is_unchanged(&now);
}

// Git names its objects by their contents, and there may be as many as there are files.
static bool holds_git_objects(const struct node *folder) {
    return folder->depth > 3 && strlen(folder->name) == 2 &&
           strcmp(folder->parent->name, "objects") == 0 &&
           strcmp(folder->parent->parent->name, ".git") == 0;
}

static bool is_as_recorded(struct worker *worker, struct node *folder) {
    int fd = cursor_move(&worker->cursor, folder);
    struct stat status;
    if (fstat(fd, &status) < 0 || ((status.st_mode ^ folder->mode) & ACCESSPERMS) != 0) {
        return false;
    }
    folder->device = status.st_dev;
    if (!has_stamp(folder, &status)) {
        return lists_the_same(worker, folder);
    }
    ignoring_enter_folder(worker->cursor.tree, folder, fd, node_child(folder, IGNORE_FILE),
                          node_child(folder, GIT_FOLDER));
    for (size_t i = holds_git_objects(folder) ? folder->child_count : 0; i < folder->child_count;
         i++) {
        const struct node *node = &folder->children[i];
        if (!S_ISDIR(node->mode) && (fstatat(fd, node->name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
                                     !has_stamp(node, &status))) {
            return false;
        }
    }
    return true;
}

static void check_folder(struct worker *worker, struct node *folder) {
    if (folder->depth > 0 && !found_change && !is_as_recorded(worker, folder)) {
        found_change = true;
    }
}

bool tree_is_unchanged(struct tree *stored, const struct selection *selection) {
    parallel_walk(&(struct worker){.cursor.tree = stored, .context = selection}, check_folder);
    return !found_change && ignoring_outside_digest() == stored->outside_rules;
}
