// Which files of a tree git would ignore. As in git, none that are tracked.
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

// Between entering a folder and giving it its files: takes the rules that are not in the tree,
// from the host's folder that it stands for. `path`, a real one, is that of the tree's top.
void ignoring_take_outside(struct node *folder, int fd, const char *path, bool has_git);

// All of these, for a folder on the disk.
void ignoring_enter_folder(const struct tree *tree, struct node *folder, int fd, bool has_rules,
                           bool has_git);

// Of all that ignoring_take_outside has read, in whatever order.
uint64_t ignoring_outside_digest(void);

bool ignoring_excludes(const struct node *node);
bool ignoring_is_tracked(const struct node *node);
