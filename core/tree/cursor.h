// One open folder of a tree, which moves by single names and follows no link. It takes one
// descriptor at any depth.
#pragma once

#include "tree/tree.h"

struct cursor {
    const struct tree *tree;
    const struct node *at; // NULL while nothing is open
    int fd;
};

// The folder's descriptor, good until the next move.
int cursor_move(struct cursor *cursor, const struct node *folder);

// Opens a regular file to read it, and nothing else.
int cursor_open_file(struct cursor *cursor, const struct node *file, struct stat *status);

void cursor_close(struct cursor *cursor);
