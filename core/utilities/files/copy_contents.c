#include "base/file.h"
#include "utilities/files/copy.h"
#include "utilities/files/describe.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

enum { KERNEL_STEP = 1 << 30, BLOCK_SIZE = 128 << 10 };

// Stops early at the end of the file.
static int copy_bytes(int from, int to, off_t size) {
    static char block[BLOCK_SIZE];
    ssize_t count = 1;
    // The kernel declines for pipes, devices and most pairs of file systems.
    while (size > 0 &&
           (count = copy_file_range(from, NULL, to, NULL, (size_t)MIN(size, KERNEL_STEP), 0)) > 0) {
        size -= count;
    }
    while (size > 0 && (count = read(from, block, (size_t)MIN(size, BLOCK_SIZE))) > 0) {
        if (file_write_all(to, block, (size_t)count) < 0) {
            return -1;
        }
        size -= count;
    }
    return count < 0 ? -1 : 0;
}

static int copy_around_holes(int from, int to, off_t size) {
    for (off_t start, end = 0; (start = lseek(from, end, SEEK_DATA)) >= 0;) {
        end = lseek(from, start, SEEK_HOLE);
        if (end < 0 || lseek(from, start, SEEK_SET) < 0 || lseek(to, start, SEEK_SET) < 0 ||
            copy_bytes(from, to, end - start) < 0) {
            return -1;
        }
    }
    return errno == ENXIO ? ftruncate(to, size) : -1;
}

int copy_contents(int from, int to, const struct stat *source) {
    struct stat target;
    if (S_ISREG(source->st_mode) &&
        source->st_blocks < (source->st_size - BLOCK_SIZE) / STAT_BLOCK_SIZE &&
        fstat(to, &target) == 0 && S_ISREG(target.st_mode) && target.st_size == 0) {
        return copy_around_holes(from, to, source->st_size);
    }
    return copy_bytes(from, to, INT64_MAX);
}
