// Which paths the ignore files leave out, as ripgrep decides it.
//
// .rgignore beats .ignore, which beats .gitignore, then .git/info/exclude, then the user's global
// file. Among files of one kind the nearest decides. Git's count only inside their repository.
#pragma once

#include "search/rules.h"
#include "search/tree.h"

enum ignore_kind {
    IGNORE_RG,
    IGNORE_PLAIN,
    IGNORE_GIT,
    IGNORE_EXCLUDE,
    IGNORE_GLOBAL,
    IGNORE_KINDS
};

// The ignore files of one folder. It must not outlive its parent.
struct ignores {
    const struct ignores *parent; // the nearest one that has anything to say
    size_t prefix;                // the length of the folder's path, with its slash
    bool is_repository;
    bool in_repository;
    struct rules rules[IGNORE_KINDS];
};

// The bit of `present` for a folder's entry, or 0.
unsigned ignores_bit(const char *name);

#define IGNORES_TRY_ALL (~0U)

// `folder` ends in a slash, and `home` may be NULL. False where a file was too large to use whole.
bool ignores_load(struct ignores *ignores, const struct ignores *parent, const struct tree *tree,
                  const char *folder, unsigned present, const char *home);

// `path` is absolute, and `name` points to its last part.
enum verdict ignores_judge(const struct ignores *ignores, const char *path, const char *name,
                           bool is_directory);

static inline bool ignores_exclude(const struct ignores *ignores, const char *path,
                                   const char *name, bool is_directory) {
    return ignores_judge(ignores, path, name, is_directory) == VERDICT_MATCHED;
}

void ignores_free(struct ignores *ignores);
