// Where git keeps the rules that are in no .gitignore.
#pragma once

#include <limits.h>
#include <stdbool.h>

// Gives the text of `name` in `folder`, which may be changed and lasts until the next call. It is
// empty for a folder, and NULL for a missing path.
struct git_reader {
    char *(*load)(struct git_reader *reader, const char *folder, const char *name);
};

struct git_folders {
    char own[PATH_MAX];    // has the index
    char common[PATH_MAX]; // has the settings and info/exclude; differs in a linked work tree
};

// `name` from `folder`, unless it is absolute. A path that is too long becomes one that is missing.
const char *git_join(char path[PATH_MAX], const char *folder, const char *name);

// False where `folder` has no .git.
bool git_find_folders(struct git_reader *reader, const char *folder, struct git_folders *folders);

// The value of core.excludesFile in a file of settings, which may be NULL. Changes the text.
char *git_excludes_setting(char *config);
