// Reads a tar file, compressed or not, and takes the digest of the tar itself on the way.
#pragma once

#include "base/error.h"

#include <archive.h>
#include <nettle/sha2.h>

struct tar {
    struct archive *entries;
    struct archive *bytes; // after decompression
    struct sha256_ctx hash;
    int64_t size; // of what is hashed so far
};

// Close it whether this fails or not.
int tar_open(struct tar *tar, const char *path, struct error *error);

// 1 with the next entry, 0 at the end, by when the hash is whole, or -1.
int tar_next(struct tar *tar, struct archive_entry **entry, struct error *error);

// Writes the contents of the entry at hand, and keeps its holes.
int tar_write_contents(struct tar *tar, struct archive_entry *entry, int fd, struct error *error);

void tar_close(struct tar *tar);
