// A layer may have 128 GiB once it is inflated. The count starts just short of that.
//
// sources: core/archive/tar.c
// libraries: archive_library archive_nettle
#include "../support/check.h"
#include "archive/tar.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ARCHIVE_SIZE = 4 << 20 };

// Reads an archive that is all padding.
static int read_with_room(int64_t room, struct error *error) {
    int fd = memfd_create("layer", MFD_CLOEXEC);
    CHECK(fd >= 0 && ftruncate(fd, ARCHIVE_SIZE) == 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct tar tar;
    CHECK(tar_open(&tar, path, error) == 0);
    tar.size += ((int64_t)128 << 30) - room;
    struct archive_entry *entry;
    int result = tar_next(&tar, &entry, error);
    tar_close(&tar);
    close(fd);
    return result;
}

int main(void) {
    cap_memory(32);
    struct error error;
    CHECK(read_with_room(ARCHIVE_SIZE, &error) == 0);
    CHECK(read_with_room(ARCHIVE_SIZE - 1, &error) < 0);
    CHECK(strcmp(error.what, "it is over the limit of 128 GiB") == 0);
    return EXIT_SUCCESS;
}
