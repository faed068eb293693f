// Packs hold the bytes of stored files. One never changes once it is written, so stored trees share
// them by hard links, and the last tree to go frees the space.
#pragma once

#include "tree/extent.h"

enum { PACK_NAME_SIZE = 24 };

const char *pack_name(char name[PACK_NAME_SIZE], uint64_t pack);
bool pack_is_name(const char *name);

struct pack_writer {
    int directory;
    uint64_t pack; // 0 while none is open
    int fd;
    uint64_t written;
    struct buffer unwritten;
};

// Stores the file that is open as `fd`, and sets the node's place.
void pack_add(struct pack_writer *writer, struct node *node, int fd, const struct stat *status);
void pack_writer_close(struct pack_writer *writer);

struct pack_reader {
    int directory;
    uint64_t pack; // 0 while none is open
    int fd;
    uint64_t size;
};

// Where a node's bytes can be read, until the next call.
struct extent pack_find(struct pack_reader *reader, const struct node *node);
void pack_reader_close(struct pack_reader *reader);
