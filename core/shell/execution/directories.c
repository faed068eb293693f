// The logical working directory, which keeps the symbolic links that led to it.
#include "shell/execution/execution.h"

#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

static void use_physical(struct shell *sh, const char *fallback) {
    char path[PATH_MAX];
    const char *found = getcwd(path, sizeof path) ? path : fallback;
    str_set(&sh->directory, found, strlen(found));
}

const char *directory_current(struct shell *sh) {
    if (!sh->directory.data) {
        const char *inherited = environment_initial(sh, "PWD");
        use_physical(sh, ".");
        if (inherited && *inherited == '/' && !same_text(inherited, sh->directory.data) &&
            test_binary(inherited, "-ef", ".")) {
            str_set(&sh->directory, inherited, strlen(inherited));
        }
    }
    return sh->directory.data;
}

struct strings directory_stack(struct shell *sh) {
    struct strings stack = scratch_strings(sh);
    strings_add(&stack, pool_copy_text(&sh->scratch, directory_current(sh)));
    const struct str *saved = &sh->directory_stack;
    for (size_t at = 0; at < saved->size; at += strlen(saved->data + at) + 1) {
        strings_add(&stack, pool_copy_text(&sh->scratch, saved->data + at));
    }
    return stack;
}

const char *directory_abbreviate(struct shell *sh, const char *path) {
    const char *home = variable_get(sh, "HOME");
    size_t size = home ? strlen(home) : 0;
    return size > 1 && strncmp(path, home, size) == 0 && (!path[size] || path[size] == '/')
               ? scratch_format(sh, "~%s", path + size)
               : path;
}

// Removes . and .. from an absolute path. NULL if a .. follows something that is no folder.
static const char *simplify(struct shell *sh, const char *path) {
    struct str simple = scratch_str(sh);
    size_t root = strspn(path, "/") == 2 ? 2 : 1;
    str_add(&simple, "//", root);
    while (*(path += strspn(path, "/"))) {
        size_t size = strcspn(path, "/");
        if (size == 2 && has_prefix(path, "..")) {
            if (!test_unary(sh, 'd', simple.data)) {
                return NULL;
            }
            size_t parent = strrchr(simple.data, '/') - simple.data;
            str_truncate(&simple, MAX(parent, root));
        } else if (size > 1 || *path != '.') {
            str_format(&simple, "%s%.*s", simple.size > root ? "/" : "", (int)size, path);
        }
        path += size;
    }
    return simple.data;
}

bool directory_change(struct shell *sh, const char *path, bool physical) {
    const char *before = variable_get(sh, "PWD");
    const char *current = directory_current(sh);
    const char *absolute =
        *path == '/' ? path
                     : scratch_format(sh, "%s%s%s", current,
                                      current[strlen(current) - 1] == '/' ? "" : "/", path);
    const char *logical = physical || *absolute != '/' ? NULL : simplify(sh, absolute);
    if (logical && chdir(logical) == 0) {
        str_set(&sh->directory, logical, strlen(logical));
    } else if (chdir(path) == 0) {
        use_physical(sh, absolute);
    } else {
        return false;
    }
    variable_set(sh, "OLDPWD", pool_copy_text(&sh->scratch, before ? before : ""));
    variable_set(sh, "PWD", sh->directory.data);
    return true;
}
