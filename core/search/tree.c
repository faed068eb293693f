#include "search/tree.h"

#include "base/cleanup.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdalign.h>
#include <string.h>
#include <sys/stat.h>

enum { LISTING_STEP = 32 << 10 };

static char kind_of(int directory, const struct dirent64 *entry) {
    int type = entry->d_type;
    struct stat status;
    if (type == DT_UNKNOWN &&
        fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        type = IFTODT(status.st_mode);
    }
    return type == DT_REG ? TREE_FILE : type == DT_DIR ? TREE_DIRECTORY : TREE_OTHER;
}

static int list_directory(const struct tree *tree, const char *path, struct buffer *entries) {
    (void)tree;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    alignas(struct dirent64) char block[LISTING_STEP];
    ssize_t size = -1;
    while (fd >= 0 && (size = getdents64(fd, block, sizeof block)) > 0) {
        for (const char *at = block; at < block + size;) {
            const struct dirent64 *entry = (const struct dirent64 *)at;
            at += entry->d_reclen;
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
                buffer_append(entries, &(char){kind_of(fd, entry)}, 1);
                buffer_append(entries, entry->d_name, strlen(entry->d_name) + 1);
            }
        }
    }
    return (int)size;
}

// A named pipe in a file's place must not stall the search.
static int open_file(const struct tree *tree, const char *path) {
    (void)tree;
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

struct tree tree_of_this_machine(void) {
    cpu_set_t cores;
    int threads = sched_getaffinity(0, sizeof cores, &cores) < 0 ? 1 : CPU_COUNT(&cores);
    return (struct tree){.list = list_directory, .open = open_file, .threads = threads};
}
