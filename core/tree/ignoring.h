// Which files of a tree its own .gitignore files leave out: as in git, none that are tracked.
#pragma once

#include "tree/tree.h"

#define IGNORE_FILE ".gitignore"
#define GIT_FOLDER ".git"
#define GIT_INDEX "index"

enum { IGNORE_FILE_LIMIT = 8 << 20 };

// Before any question about a folder's entries: enter it, then give it the files that it has.
void ignoring_enter(struct node *folder);
void ignoring_take_rules(struct node *folder, const char *text, size_t size);
void ignoring_take_index(struct node *folder, const char *index, size_t size);

// All three, for a folder on the disk.
void ignoring_enter_folder(struct node *folder, int fd, bool has_rules, bool has_git);

bool ignoring_excludes(const struct node *node);
