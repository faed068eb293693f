// Reads versions 2 to 4 of gitformat-index(5).
#include "tree/tracked.h"

#include <endian.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

enum { HEADER_SIZE = 12, MODE_OFFSET = 24, ID_OFFSET = 40, SHA1_SIZE = 20, SHA256_SIZE = 32 };
enum { FLAG_EXTENDED = 0x4000, FLAG_LENGTH = 0xFFF, MODE_SUBMODULE = 0160000 };

struct entry {
    uint32_t offset; // of its path
    bool is_submodule;
};

struct reader {
    const char *at;
    const char *end;
    uint32_t version;
    size_t id_size;
    char path[PATH_MAX]; // of the latest entry
    size_t length;
};

static uint32_t number_at(const char *bytes) {
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return be32toh(number);
}

// Version 4 says how many bytes to take off the end of the path before.
static bool drop_ending(struct reader *reader) {
    for (size_t dropped = 0; reader->at < reader->end && dropped <= reader->length; dropped++) {
        unsigned char byte = (unsigned char)*reader->at++;
        dropped = dropped << 7 | (byte & 0x7F);
        if (!(byte & 0x80)) {
            bool fits = dropped <= reader->length;
            reader->length -= fits ? dropped : 0;
            return fits;
        }
    }
    return false;
}

static bool read_path(struct reader *reader) {
    const char *start = reader->at;
    size_t flags_offset = ID_OFFSET + reader->id_size;
    if ((size_t)(reader->end - start) < flags_offset + sizeof(uint32_t)) {
        return false;
    }
    uint32_t flags = number_at(start + flags_offset) >> 16;
    reader->at += flags_offset + (flags & FLAG_EXTENDED ? 4 : 2);
    if (reader->version < 4) {
        reader->length = 0;
    } else if (!drop_ending(reader)) {
        return false;
    }
    size_t added = strnlen(reader->at, (size_t)(reader->end - reader->at));
    if (reader->length + added != (flags & FLAG_LENGTH) || reader->length + added == 0) {
        return false;
    }
    memcpy(reader->path + reader->length, reader->at, added);
    reader->length += added;
    reader->path[reader->length] = '\0';
    size_t size = (size_t)(reader->at - start) + added + 1;
    size = reader->version < 4 ? (size + 7) / 8 * 8 : size;
    if (size > (size_t)(reader->end - start)) {
        return false;
    }
    reader->at = start + size;
    return true;
}

static bool read_entries(struct tracked *tracked, const char *index, size_t size, size_t id_size) {
    struct reader reader = {.at = index + HEADER_SIZE,
                            .end = index + size,
                            .version = number_at(index + 4),
                            .id_size = id_size};
    for (uint32_t left = number_at(index + 8); left > 0; left--) {
        const char *start = reader.at;
        if (!read_path(&reader) || buffer_size(&tracked->paths) > TRACKED_LIMIT) {
            buffer_free(&tracked->paths);
            buffer_free(&tracked->entries);
            return false;
        }
        struct entry entry = {(uint32_t)buffer_size(&tracked->paths),
                              (number_at(start + MODE_OFFSET) & S_IFMT) == MODE_SUBMODULE};
        buffer_append(&tracked->entries, &entry, sizeof entry);
        buffer_append(&tracked->paths, reader.path, reader.length + 1);
    }
    return true;
}

void tracked_read(struct tracked *tracked, const char *index, size_t size) {
    // The file does not name its hash. With the wrong one, the lengths of its paths do not agree.
    if (size >= HEADER_SIZE && memcmp(index, "DIRC", 4) == 0 &&
        !read_entries(tracked, index, size, SHA1_SIZE)) {
        read_entries(tracked, index, size, SHA256_SIZE);
    }
}

// An entry whose path is `path` and then the byte `next`.
static const struct entry *search(const struct tracked *tracked, const char *path, char next) {
    const struct entry *entries = (const struct entry *)buffer_data(&tracked->entries);
    size_t length = strlen(path), low = 0, high = buffer_size(&tracked->entries) / sizeof *entries;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const char *listed = buffer_data(&tracked->paths) + entries[middle].offset;
        int order = strncmp(listed, path, length);
        order = order != 0 ? order : (unsigned char)listed[length] - next;
        if (order == 0) {
            return &entries[middle];
        }
        low = order < 0 ? middle + 1 : low;
        high = order < 0 ? high : middle;
    }
    return NULL;
}

enum tracking tracked_find(const struct tracked *tracked, const char *path, bool is_folder) {
    const struct entry *itself = search(tracked, path, '\0');
    if (is_folder && itself && itself->is_submodule) {
        return TRACKING_SUBMODULE;
    }
    return (is_folder ? search(tracked, path, '/') : itself) ? TRACKING_PATH : TRACKING_NONE;
}
