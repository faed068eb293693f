#include "search/tree.h"

#include "base/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static char kind_of(const char *folder, const struct dirent *entry) {
    int type = entry->d_type;
    char path[PATH_MAX];
    struct stat status;
    if (type == DT_UNKNOWN &&
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < PATH_MAX &&
        lstat(path, &status) == 0) {
        type = IFTODT(status.st_mode);
    }
    return type == DT_REG ? TREE_FILE : type == DT_DIR ? TREE_DIRECTORY : TREE_OTHER;
}

static int list_directory(const struct tree *tree, const char *path, struct buffer *entries) {
    (void)tree;
    DIR *listing = opendir(path);
    if (!listing) {
        return -1;
    }
    for (const struct dirent *entry; errno = 0, (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            directory_add(entries, kind_of(path, entry), entry->d_name);
        }
    }
    int failure = errno;
    closedir(listing);
    errno = failure;
    return failure ? -1 : 0;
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
