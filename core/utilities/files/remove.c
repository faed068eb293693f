#include "utilities/files/remove.h"

#include "base/file.h"
#include "utilities/files/describe.h"
#include "utilities/files/question.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/walk.h"

#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <unistd.h>

struct removal {
    const struct remove_options *options;
    bool failed;
};

static const struct remove_options *options_of(const struct walk *walk) {
    return ((const struct removal *)walk->context)->options;
}

// The folders above what stays are not tried, which would only add messages.
static void keep(struct walk_entry *entry) {
    for (; entry; entry = entry->parent) {
        entry->data = entry;
    }
}

static void give_up(struct walk *walk, struct walk_entry *entry) {
    ((struct removal *)walk->context)->failed = true;
    keep(entry);
}

static bool is_kept(const struct walk_entry *entry) {
    return entry->data != NULL;
}

static void fail(struct walk *walk, struct walk_entry *entry, int cause) {
    const struct remove_options *options = options_of(walk);
    if (!options->ignore_missing || (cause != ENOENT && cause != ENOTDIR)) {
        error(0, cause, "cannot remove %s", quote_name(entry->path));
        give_up(walk, entry);
    }
}

static bool is_allowed(struct walk *walk, struct walk_entry *entry, const char *action) {
    const struct remove_options *options = options_of(walk);
    if (options->questions == REMOVE_ASK_NEVER) {
        return true;
    }
    bool is_protected = entry->type != DT_LNK && access(entry->path, W_OK) < 0 && errno == EACCES;
    if (!is_protected && options->questions != REMOVE_ASK_ALWAYS) {
        return true;
    }
    const struct stat *status = walk_status(walk, entry);
    return status && user_agrees("%s %s%s %s", action, is_protected ? "write-protected " : "",
                                 describe_type(status), quote_name(entry->path));
}

static void remove_entry(struct walk *walk, struct walk_entry *entry) {
    const struct remove_options *options = options_of(walk);
    bool is_folder = entry->type == DT_DIR;
    if (is_kept(entry) || !is_allowed(walk, entry, "remove")) {
        return;
    }
    if ((is_folder ? rmdir : unlink)(entry->path) < 0) {
        fail(walk, entry, errno);
    } else if (options->verbose) {
        printf("removed %s%s\n", is_folder ? "directory " : "", quote_name(entry->path));
    }
}

static void report(struct walk *walk, struct walk_entry *entry, enum walk_problem problem) {
    int cause = errno;
    // A folder that cannot be read can still be removed if it is empty.
    if (problem == WALK_CANNOT_LIST && rmdir(entry->path) == 0) {
        entry->data = entry;
    } else {
        fail(walk, entry, cause);
    }
}

static bool may_descend(struct walk *walk, struct walk_entry *entry) {
    const struct remove_options *options = options_of(walk);
    const char *path = entry->path;
    struct stat root;
    if (!entry->parent && path_ends_in_dots(path)) {
        error(0, 0, "refusing to remove '.' or '..' directory: skipping %s", quote_name(path));
    } else if (!entry->parent && !options->allow_root && stat("/", &root) == 0 &&
               is_same_file(&root, &entry->status)) {
        error(0, 0, "it is dangerous to operate recursively on '/'");
        error(0, 0, "use --no-preserve-root to override this failsafe");
    } else if (entry->parent && options->one_file_system &&
               entry->status.st_dev != entry->parent->status.st_dev) {
        error(0, 0, "skipping %s, since it's on a different device", quote_name(path));
    } else if (options->questions == REMOVE_ASK_NEVER || path_is_empty_folder(path) ||
               is_allowed(walk, entry, "descend into")) {
        return true;
    } else {
        keep(entry->parent);
        return false;
    }
    give_up(walk, entry);
    return false;
}

static bool enter(struct walk *walk, struct walk_entry *entry) {
    const struct remove_options *options = options_of(walk);
    if (entry->type == DT_DIR && options->recursive) {
        return may_descend(walk, entry);
    }
    if (entry->type == DT_DIR && !options->empty_folders) {
        fail(walk, entry, EISDIR);
    } else {
        remove_entry(walk, entry);
    }
    return false;
}

bool remove_path(const char *path, const struct remove_options *options) {
    struct removal removal = {.options = options};
    struct walk walk = {.enter = enter,
                        .leave = remove_entry,
                        .report = report,
                        .one_file_system = options->one_file_system,
                        .context = &removal};
    walk_tree(&walk, path);
    return !removal.failed;
}
