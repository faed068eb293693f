// Keeps the credentials in git's own files out of a stored workspace.
//
// The program's caller takes them out. It gets "?" on stdout, then the file's kind, path and
// contents, and answers on stdin with the contents to store. Each text comes after its size, in
// four bytes, the lowest first.
#pragma once

#include "tree/tree.h"

// Flags the files that need it as NODE_CLEANED.
void cleaning_mark(const struct tree *tree);

// Puts a clean copy in the place of the open file, and gives the node its size.
void cleaning_replace(struct node *file, int *fd, struct stat *status);
