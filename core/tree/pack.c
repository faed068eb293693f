#include "tree/pack.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

enum {
    BLOCK = 4096,
    SECTOR = 512,
    ALIGNED_FROM = 16 << 10, // smaller files are cheaper to copy than to share
    WRITE_STEP = 256 << 10,
    // A pack is kept while any file in it is, so these bound the space that outdated files hold.
    OWN_PACK_FROM = 1 << 20,
    FULL_PACK = 4 << 20,
};

const char *pack_name(char name[PACK_NAME_SIZE], uint64_t pack) {
    snprintf(name, PACK_NAME_SIZE, "%016" PRIx64 ".pack", pack);
    return name;
}

bool pack_is_name(const char *name) {
    const char *ending = strchr(name, '.');
    return ending && strcmp(ending, ".pack") == 0;
}

static void open_pack(struct pack_writer *writer) {
    char name[PACK_NAME_SIZE];
    if (getrandom(&writer->pack, sizeof writer->pack, 0) < 0) {
        tree_fail("cannot get random numbers", NULL);
    }
    writer->pack |= 1;
    writer->written = 0;
    writer->fd = openat(writer->directory, pack_name(name, writer->pack),
                        O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (writer->fd < 0) {
        tree_fail("cannot store the files", NULL);
    }
}

static void flush(struct pack_writer *writer) {
    struct buffer *unwritten = &writer->unwritten;
    while (buffer_size(unwritten) > 0) {
        ssize_t count = pwrite(writer->fd, buffer_data(unwritten), buffer_size(unwritten),
                               (off_t)writer->written);
        if (count < 0) {
            tree_fail("cannot store the files", NULL);
        }
        buffer_consume(unwritten, (size_t)count);
        writer->written += (uint64_t)count;
    }
}

void pack_writer_close(struct pack_writer *writer) {
    if (writer->pack) {
        flush(writer);
        if (close(writer->fd) < 0) {
            tree_fail("cannot store the files", NULL);
        }
        buffer_free(&writer->unwritten);
        writer->pack = 0;
    }
}

static void append(struct pack_writer *writer, struct node *node, int fd) {
    if (!writer->pack) {
        open_pack(writer);
    }
    node->place = (struct place){writer->pack, writer->written + buffer_size(&writer->unwritten)};
    if (node->flags & NODE_ALIGNED) {
        flush(writer);
        node->place.offset = (writer->written + BLOCK - 1) / BLOCK * BLOCK;
        extent_copy((struct extent){fd, 0}, (struct extent){writer->fd, node->place.offset}, node);
        writer->written = node->place.offset + node->size;
        return;
    }
    extent_read((struct extent){fd, 0}, buffer_reserve(&writer->unwritten, node->size), node->size,
                node);
    buffer_commit(&writer->unwritten, node->size);
    if (buffer_size(&writer->unwritten) >= WRITE_STEP) {
        flush(writer);
    }
}

void pack_add(struct pack_writer *writer, struct node *node, int fd, const struct stat *status) {
    bool has_holes = node->size > BLOCK && (uint64_t)status->st_blocks * SECTOR < node->size;
    node->flags |= node->size >= ALIGNED_FROM || has_holes ? NODE_ALIGNED : 0;
    struct pack_writer own = {.directory = writer->directory};
    append(node->size >= OWN_PACK_FROM ? &own : writer, node, fd);
    pack_writer_close(&own);
    if (writer->written >= FULL_PACK) {
        pack_writer_close(writer);
    }
}

void pack_reader_close(struct pack_reader *reader) {
    if (reader->pack) {
        fd_close(&reader->fd);
        reader->pack = 0;
    }
}

struct extent pack_find(struct pack_reader *reader, const struct node *node) {
    if (reader->pack != node->place.pack) {
        pack_reader_close(reader);
        char name[PACK_NAME_SIZE];
        struct stat status = {0};
        reader->pack = node->place.pack;
        reader->fd = openat(reader->directory, pack_name(name, reader->pack), O_RDONLY | O_CLOEXEC);
        if (reader->fd < 0 ? errno != ENOENT : fstat(reader->fd, &status) < 0) {
            tree_fail("cannot read the stored copy of", node);
        }
        reader->size = (uint64_t)status.st_size;
    }
    if (!reader->pack || node->place.offset + node->size > reader->size) {
        tree_fail_as("DAMAGED", "the store has lost its copy of", node);
    }
    return (struct extent){reader->fd, node->place.offset};
}
