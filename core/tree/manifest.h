// A tree as a file. docs/snapshots.md describes the format.
#pragma once

#include "tree/tree.h"

#define MANIFEST_NAME "manifest"

void manifest_write(const struct tree *tree, int directory, const char *path);

// Reads what lies between a file's format and its checksum. The nodes point into it, and are a
// mapping of `*count`, also where it returns false for damage.
bool manifest_parse(struct tree *tree, const char *start, const char *end, uint64_t *count);

// False where there is no such file.
bool manifest_read(struct tree *tree, int directory, const char *path);
