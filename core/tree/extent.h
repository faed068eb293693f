// A stretch of bytes in an open file. Failures are reported as concerning `node`.
#pragma once

#include "tree/tree.h"

struct extent {
    int fd;
    uint64_t offset;
};

void extent_read(struct extent from, char *bytes, size_t size, const struct node *node);

// Each of these takes `node->size` bytes, and spends no time on holes.

// Shares blocks where the filesystem can. Holes are left unwritten.
void extent_copy(struct extent from, struct extent to, const struct node *node);
bool extent_equal(struct extent a, struct extent b, const struct node *node);
struct digest extent_digest(struct extent from, const struct node *node);

struct digest digest_of(const void *bytes, size_t size);
