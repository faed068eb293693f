// A tree as a file. docs/snapshots.md describes the format.
#pragma once

#include "tree/tree.h"

#define MANIFEST_NAME "manifest"

void manifest_write(const struct tree *tree, int directory, const char *path);

// False where there is no such file.
bool manifest_read(struct tree *tree, int directory, const char *path);
