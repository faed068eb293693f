// Which files of a tree its own .gitignore files leave out.
#pragma once

#include "tree/tree.h"

#define IGNORE_FILE ".gitignore"

enum { IGNORE_FILE_LIMIT = 8 << 20 };

// One of these comes before any question about a folder's entries. They take the text of its
// .gitignore, or the descriptor of a folder that has one: NULL and -1 for none.
void ignoring_enter(struct node *folder, const char *text, size_t size);
void ignoring_enter_folder(struct node *folder, int fd);

bool ignoring_excludes(const struct node *node);
