#include "tree/ignoring.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "search/rules.h"
#include "tree/checkout.h"
#include "tree/extent.h"
#include "tree/tracked.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>

struct ignore_scope {
    struct ignore_scope *outer;
    uint64_t depth;       // of its folder
    const char *way_down; // for a folder above the tree: the path to its top, and a slash
    struct rules rules;
    const struct ignore_scope *checkout; // the nearest scope with an index
    struct tracked tracked;
    uint64_t mark;     // what it adds to the digest of outside rules
    bool only_tracked; // the rules name its folder, or one above
};

static _Atomic uint64_t outside_digest;

static _Noreturn void too_large(const struct node *folder) {
    tree_fail_as("LIMIT", "git's ignore rules are over the limit of 8 MiB in", folder);
}

// The rules take braces for alternatives, and git does not.
static void append_with_plain_braces(struct buffer *escaped, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\\' && i + 1 < size && text[i + 1] != '\n') {
            buffer_append(escaped, &text[i++], 1);
        } else if (text[i] == '{' || text[i] == '}') {
            buffer_append(escaped, "\\", 1);
        }
        buffer_append(escaped, &text[i], 1);
    }
    buffer_append(escaped, "", 1);
}

static const char *path_in(const struct ignore_scope *scope, const struct node *node,
                           struct buffer *path) {
    const struct node *top = node;
    while (top->depth > scope->depth) {
        top = top->parent;
    }
    buffer_clear(path);
    buffer_append_text(path, scope->way_down);
    node_append_path(node, top, path);
    return buffer_data(path);
}

static bool is_named(const struct node *node) {
    AUTO_BUFFER struct buffer path = {0};
    for (const struct ignore_scope *scope = node->parent->ignore; scope; scope = scope->outer) {
        if (scope->only_tracked) {
            return true;
        }
        const char *text = path_in(scope, node, &path);
        const char *name = text + buffer_size(&path) - strlen(node->name);
        enum verdict verdict = rules_judge(&scope->rules, text, name, S_ISDIR(node->mode));
        if (verdict != VERDICT_NONE) {
            return verdict == VERDICT_MATCHED;
        }
    }
    return false;
}

static enum tracking tracking_of(const struct node *node) {
    const struct ignore_scope *scope = node->parent->ignore;
    if (!scope || !scope->checkout) {
        return TRACKING_NONE;
    }
    AUTO_BUFFER struct buffer path = {0};
    return tracked_find(&scope->checkout->tracked, path_in(scope->checkout, node, &path),
                        S_ISDIR(node->mode));
}

static struct ignore_scope *add_scope(struct node *folder) {
    struct ignore_scope *outer = folder->ignore;
    struct ignore_scope *scope = memory_zeroed(sizeof *scope);
    *scope = (struct ignore_scope){.outer = outer,
                                   .depth = folder->depth,
                                   .way_down = "",
                                   .checkout = outer ? outer->checkout : NULL,
                                   .only_tracked = outer && outer->only_tracked};
    folder->ignore = scope;
    return scope;
}

void ignoring_enter(struct node *folder) {
    folder->ignore = NULL;
    // Neither a repository's own files nor a submodule's are subject to its rules.
    if (!folder->parent || strcmp(folder->name, GIT_FOLDER) == 0 ||
        tracking_of(folder) == TRACKING_SUBMODULE) {
        return;
    }
    folder->ignore = folder->parent->ignore;
    if (folder->ignore && folder->ignore->checkout && is_named(folder)) {
        add_scope(folder)->only_tracked = true;
    }
}

void ignoring_take_rules(struct node *folder, const char *text, size_t size) {
    if (memchr(text, '\0', size)) { // passing over it would let through what it names
        tree_fail_as("ENCODING",
                     "save as UTF-8, not UTF-16, the " IGNORE_FILE " or file of excludes for",
                     folder);
    }
    AUTO_BUFFER struct buffer escaped = {0};
    append_with_plain_braces(&escaped, text, size);
    if (!rules_add_file(&add_scope(folder)->rules, buffer_data(&escaped))) {
        too_large(folder);
    }
}

void ignoring_take_index(struct node *folder, const char *index, size_t size) {
    struct ignore_scope *scope = add_scope(folder);
    tracked_read(&scope->tracked, index, size);
    scope->checkout = scope;
}

// The size of a plain file, and -1 for anything else.
static off_t size_of(int fd, const char *name) {
    struct stat status;
    bool found = fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode);
    return found ? status.st_size : -1;
}

static char *read_file(int fd, const struct node *file, off_t size) {
    AUTO_CLOSE int opened = openat(fd, file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (opened < 0) {
        tree_fail("cannot read", file);
    }
    char *bytes = memory_resize(NULL, (size_t)size + 1);
    extent_read((struct extent){opened, 0}, bytes, (size_t)size, file);
    return bytes;
}

static void note_outside(struct ignore_scope *scope, const char *bytes, size_t size) {
    uint64_t facts[] = {digest_of(bytes, size).low, scope->depth, strlen(scope->way_down),
                        scope->outer ? scope->outer->mark : 0};
    outside_digest += scope->mark = digest_of(facts, sizeof facts).low;
}

// Like git, it passes over a file that is missing or closed to it.
static bool read_outside(const struct node *folder, int fd, const char *path, size_t limit,
                         struct buffer *text) {
    struct stat status;
    if (fstatat(fd, path, &status, 0) < 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    if (file_read_at(fd, path, limit, text) < 0 && errno != EACCES) {
        tree_fail("cannot read git's ignore rules or index for", folder);
    }
    return buffer_size(text) > 0;
}

static void take_outside_rules(struct node *folder, int fd, const char *path,
                               const char *way_down) {
    AUTO_BUFFER struct buffer text = {0};
    if (read_outside(folder, fd, path, IGNORE_FILE_LIMIT, &text)) {
        ignoring_take_rules(folder, buffer_data(&text), buffer_size(&text));
        folder->ignore->way_down = way_down;
        note_outside(folder->ignore, buffer_data(&text), buffer_size(&text));
    }
}

// The weakest rules come first.
static bool take_checkout(struct node *folder, int fd, const char *way_down) {
    struct checkout checkout;
    if (!checkout_find(fd, &checkout)) {
        return false;
    }
    take_outside_rules(folder, fd, checkout.user_excludes, way_down);
    take_outside_rules(folder, fd, checkout.excludes, way_down);
    AUTO_BUFFER struct buffer index = {0};
    if (read_outside(folder, fd, checkout.index, TRACKED_LIMIT, &index)) {
        ignoring_take_index(folder, buffer_data(&index), buffer_size(&index));
        const struct buffer *paths = &folder->ignore->tracked.paths;
        folder->ignore->way_down = way_down;
        note_outside(folder->ignore, buffer_data(paths), buffer_size(paths));
    }
    return true;
}

// Whether the rules so far name the folder that ends at `slash`, within their ways down.
static bool names_folder_above(const struct ignore_scope *scope, char *slash) {
    const char *name = slash;
    while (name[-1] != '/') {
        name--;
    }
    enum verdict verdict = VERDICT_NONE;
    *slash = '\0';
    for (; scope && verdict == VERDICT_NONE; scope = scope->outer) {
        verdict = rules_judge(&scope->rules, scope->way_down, name, true);
    }
    *slash = '/';
    return verdict == VERDICT_MATCHED;
}

// Opens the folder whose path ends at `slash`.
static int open_above(char *path, char *slash) {
    *slash = '\0';
    int fd = open(slash == path ? "/" : path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    *slash = '/';
    return fd;
}

static void take_folders_above(struct node *top, const char *real_path) {
    size_t length = strlen(real_path);
    char *path = memory_zeroed(length + 2); // the scopes point into it
    char *end = mempcpy(path, real_path, length);
    *end = '/';
    char *slash = end;
    for (bool found = false; !found;) {
        if (!(slash = memrchr(path, '/', (size_t)(slash - path)))) {
            free(path);
            return;
        }
        AUTO_CLOSE int fd = open_above(path, slash);
        found = take_checkout(top, fd, slash + 1);
    }
    bool is_ignored = false;
    while (slash < end) {
        AUTO_CLOSE int fd = open_above(path, slash);
        if (size_of(fd, IGNORE_FILE) >= 0) {
            take_outside_rules(top, fd, IGNORE_FILE, slash + 1);
        }
        slash = strchr(slash + 1, '/');
        is_ignored |= names_folder_above(top->ignore, slash);
    }
    // The tree was asked for by name, so a rule such as `*` must not empty it. `.env` still holds.
    for (struct ignore_scope *scope = top->ignore; is_ignored && scope; scope = scope->outer) {
        rules_drop_catch_alls(&scope->rules, scope->way_down);
    }
}

void ignoring_take_outside(struct node *folder, int fd, const char *path, bool has_git) {
    if (!(has_git && take_checkout(folder, fd, "")) && folder->depth == 1) {
        take_folders_above(folder, path);
    }
}

uint64_t ignoring_outside_digest(void) {
    return outside_digest;
}

void ignoring_enter_folder(const struct tree *tree, struct node *folder, int fd, bool has_rules,
                           bool has_git) {
    ignoring_enter(folder);
    ignoring_take_outside(folder, fd, tree->path, has_git);
    off_t size = has_rules ? size_of(fd, IGNORE_FILE) : -1;
    if (size > IGNORE_FILE_LIMIT) {
        too_large(folder);
    } else if (size >= 0) {
        AUTO_FREE char *text =
            read_file(fd, &(struct node){.name = IGNORE_FILE, .parent = folder}, size);
        ignoring_take_rules(folder, text, (size_t)size);
    }
}

bool ignoring_is_tracked(const struct node *node) {
    return tracking_of(node) != TRACKING_NONE;
}

bool ignoring_excludes(const struct node *node) {
    return strcmp(node->name, GIT_FOLDER) != 0 && is_named(node) &&
           tracking_of(node) == TRACKING_NONE;
}
