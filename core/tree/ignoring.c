#include "tree/ignoring.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "search/rules.h"
#include "tree/extent.h"
#include "tree/tracked.h"

#include <fcntl.h>
#include <string.h>

struct ignore_scope {
    const struct ignore_scope *outer;
    uint64_t depth; // of its folder
    struct rules rules;
    const struct ignore_scope *checkout; // the nearest scope with an index
    struct tracked tracked;
    bool only_tracked; // the rules name its folder, or one above
};

static _Noreturn void too_large(const struct node *folder) {
    tree_fail_as("LIMIT", "the rules of " IGNORE_FILE " are over the limit of 8 MiB in", folder);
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
    buffer_consume(path, buffer_size(path));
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
    const struct ignore_scope *outer = folder->ignore;
    struct ignore_scope *scope = memory_zeroed(sizeof *scope);
    *scope = (struct ignore_scope){.outer = outer,
                                   .depth = folder->depth,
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
        tree_fail_as("ENCODING", "save as UTF-8, not UTF-16, the " IGNORE_FILE " in", folder);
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

void ignoring_enter_folder(struct node *folder, int fd, bool has_rules, bool has_git) {
    ignoring_enter(folder);
    off_t size = has_rules ? size_of(fd, IGNORE_FILE) : -1;
    if (size > IGNORE_FILE_LIMIT) {
        too_large(folder);
    } else if (size >= 0) {
        AUTO_FREE char *text =
            read_file(fd, &(struct node){.name = IGNORE_FILE, .parent = folder}, size);
        ignoring_take_rules(folder, text, (size_t)size);
    }
    AUTO_CLOSE int git =
        has_git ? openat(fd, GIT_FOLDER, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    size = git >= 0 ? size_of(git, GIT_INDEX) : -1;
    if (size >= 0 && size <= TRACKED_LIMIT) {
        struct node git_folder = {.name = GIT_FOLDER, .parent = folder};
        AUTO_FREE char *index =
            read_file(git, &(struct node){.name = GIT_INDEX, .parent = &git_folder}, size);
        ignoring_take_index(folder, index, (size_t)size);
    }
}

bool ignoring_excludes(const struct node *node) {
    return strcmp(node->name, GIT_FOLDER) != 0 && is_named(node) &&
           tracking_of(node) == TRACKING_NONE;
}
