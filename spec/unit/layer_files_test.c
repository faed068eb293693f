// A layer may have 5,000,000 files. This stands in for the reader of the archive, which would need
// 2.5 GB to say as much.
//
// sources: core/archive/unpack.c
// libraries: archive_library archive_nettle
#include "../support/check.h"
#include "archive/unpack.h"

#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

enum { LIMIT = 5000000 };

static struct archive_entry *top_folder;
static long entries_left;

int tar_next(struct tar *tar, struct archive_entry **entry, struct error *error) {
    (void)tar, (void)error;
    *entry = top_folder;
    return entries_left-- > 0;
}

int tar_write_contents(struct tar *tar, struct archive_entry *entry, int fd, struct error *error) {
    (void)tar, (void)entry, (void)fd, (void)error;
    abort();
}

static int unpack_entries(long count, struct error *error) {
    char folder[] = "/tmp/moonbox-layer.XXXXXX";
    CHECK(mkdtemp(folder));
    entries_left = count;
    int result = unpack(NULL, folder, &(struct unpacking){0}, error);
    CHECK(rmdir(folder) == 0);
    return result;
}

int main(void) {
    cap_memory(32);
    top_folder = archive_entry_new();
    archive_entry_set_pathname(top_folder, ".");
    struct error error;
    CHECK(unpack_entries(LIMIT, &error) == 0);
    CHECK(unpack_entries(LIMIT + 1, &error) < 0);
    CHECK(strstr(error.what, "over the limit of 5000000 files"));
    archive_entry_free(top_folder);
    return EXIT_SUCCESS;
}
