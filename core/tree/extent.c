#include "tree/extent.h"

#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>
#include <xxhash.h>

enum { STEP = 64 << 10 };

static _Noreturn void ended_early(const struct node *node) {
    tree_fail_as("CHANGED", "something keeps changing", node);
}

void extent_read(struct extent from, char *bytes, size_t size, const struct node *node) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(from.fd, bytes + done, size - done, (off_t)(from.offset + done));
        if (count < 0) {
            tree_fail("cannot read", node);
        } else if (count == 0) {
            ended_early(node);
        }
        done += (size_t)count;
    }
}

// The next position at or after `position` that is data, or a hole. At most the node's size.
static uint64_t seek(struct extent extent, uint64_t position, int what, const struct node *node) {
    off_t found = lseek(extent.fd, (off_t)(extent.offset + position), what);
    if (found < 0 && errno != ENXIO) {
        tree_fail("cannot read", node);
    }
    uint64_t next = found < 0 ? node->size : (uint64_t)found - extent.offset;
    return next < node->size ? next : node->size;
}

static void copy_run(struct extent from, struct extent to, uint64_t start, uint64_t end,
                     const struct node *node) {
    off_t source = (off_t)(from.offset + start);
    while (start < end) {
        off_t target = (off_t)(to.offset + start);
        ssize_t count = copy_file_range(from.fd, &source, to.fd, &target, end - start, 0);
        bool unfit = count < 0 && (errno == EXDEV || errno == EINVAL || errno == EOPNOTSUPP);
        if (unfit && lseek(to.fd, target, SEEK_SET) >= 0) { // as between two filesystems
            count = sendfile(to.fd, from.fd, &source, end - start);
        }
        if (count < 0) {
            tree_fail("cannot copy", node);
        } else if (count == 0) {
            ended_early(node);
        }
        start += (uint64_t)count;
    }
}

void extent_copy(struct extent from, struct extent to, const struct node *node) {
    uint64_t end = 0;
    for (uint64_t start;
         end < node->size && (start = seek(from, end, SEEK_DATA, node)) < node->size;) {
        end = seek(from, start, SEEK_HOLE, node);
        copy_run(from, to, start, end, node);
    }
    if (end < node->size && ftruncate(to.fd, (off_t)(to.offset + node->size)) < 0) {
        tree_fail("cannot copy", node);
    }
}

// The start of the first step at or after `position` that is not all hole.
static uint64_t skip_holes(struct extent extent, uint64_t position, const struct node *node) {
    if (node->size <= STEP || position >= node->size) {
        return position;
    }
    uint64_t data = seek(extent, position, SEEK_DATA, node);
    return data == node->size ? data : data - data % STEP;
}

static size_t read_step(struct extent extent, uint64_t position, char bytes[STEP],
                        const struct node *node) {
    size_t size = node->size - position < STEP ? node->size - position : STEP;
    extent_read((struct extent){extent.fd, extent.offset + position}, bytes, size, node);
    return size;
}

bool extent_equal(struct extent a, struct extent b, const struct node *node) {
    char of_a[STEP];
    char of_b[STEP];
    for (uint64_t position = 0;; position += STEP) {
        uint64_t in_a = skip_holes(a, position, node);
        uint64_t in_b = skip_holes(b, position, node);
        position = in_a < in_b ? in_a : in_b;
        if (position >= node->size) {
            return true;
        }
        size_t size = read_step(a, position, of_a, node);
        read_step(b, position, of_b, node);
        if (memcmp(of_a, of_b, size) != 0) {
            return false;
        }
    }
}

struct digest digest_of(const void *bytes, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    return (struct digest){hash.low64, hash.high64};
}

// Steps of zeros are left out, so that it makes no difference which of them are holes.
struct digest extent_digest(struct extent from, const struct node *node) {
    static char zeros[STEP];
    char bytes[STEP];
    struct {
        struct digest so_far;
        struct digest step;
        uint64_t position;
    } chain = {0};
    for (uint64_t at = 0; (at = skip_holes(from, at, node)) < node->size; at += STEP) {
        size_t size = read_step(from, at, bytes, node);
        if (memcmp(bytes, zeros, size) != 0) {
            chain.step = digest_of(bytes, size);
            chain.position = at;
            chain.so_far = digest_of(&chain, sizeof chain);
        }
    }
    return chain.so_far;
}
