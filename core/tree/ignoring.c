#include "tree/ignoring.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "search/rules.h"
#include "tree/extent.h"

#include <fcntl.h>
#include <string.h>

struct ignore_scope {
    const struct ignore_scope *outer;
    const struct node *folder;
    struct rules rules;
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

void ignoring_enter(struct node *folder, const char *text, size_t size) {
    // A repository's own files are never subject to its rules.
    bool is_apart = !folder->parent || strcmp(folder->name, ".git") == 0;
    folder->ignore = is_apart ? NULL : folder->parent->ignore;
    if (!text) {
        return;
    }
    if (memchr(text, '\0', size)) { // passing over it would let through what it names
        tree_fail_as("ENCODING", "save as UTF-8, not UTF-16, the " IGNORE_FILE " in", folder);
    }
    struct ignore_scope *scope = memory_zeroed(sizeof *scope);
    *scope = (struct ignore_scope){.outer = folder->ignore, .folder = folder};
    AUTO_BUFFER struct buffer escaped = {0};
    append_with_plain_braces(&escaped, text, size);
    if (!rules_add_file(&scope->rules, buffer_data(&escaped))) {
        too_large(folder);
    }
    folder->ignore = scope;
}

void ignoring_enter_folder(struct node *folder, int fd) {
    struct stat status;
    if (fd < 0 || fstatat(fd, IGNORE_FILE, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISREG(status.st_mode)) {
        ignoring_enter(folder, NULL, 0);
        return;
    }
    if (status.st_size > IGNORE_FILE_LIMIT) {
        too_large(folder);
    }
    struct node file = {.name = IGNORE_FILE, .parent = folder};
    AUTO_CLOSE int opened = openat(fd, IGNORE_FILE, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (opened < 0) {
        tree_fail("cannot read", &file);
    }
    AUTO_FREE char *text = memory_resize(NULL, (size_t)status.st_size + 1);
    extent_read((struct extent){opened, 0}, text, (size_t)status.st_size, &file);
    ignoring_enter(folder, text, (size_t)status.st_size);
}

bool ignoring_excludes(const struct node *node) {
    const struct ignore_scope *scope = node->parent->ignore;
    if (!scope || strcmp(node->name, ".git") == 0) {
        return false;
    }
    AUTO_BUFFER struct buffer path = {0};
    for (; scope; scope = scope->outer) {
        buffer_consume(&path, buffer_size(&path));
        node_append_path(node, scope->folder, &path);
        const char *name = buffer_data(&path) + buffer_size(&path) - strlen(node->name);
        enum verdict verdict =
            rules_judge(&scope->rules, buffer_data(&path), name, S_ISDIR(node->mode));
        if (verdict != VERDICT_NONE) {
            return verdict == VERDICT_MATCHED;
        }
    }
    return false;
}
