#include "search/tree.h"

#include "base/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

static int list_directory(const struct tree *tree, const char *path, struct buffer *entries) {
    (void)tree;
    struct directory_entry entry = {.next = buffer_size(entries)};
    int result = directory_list(path, entries);
    for (size_t at = entry.next; directory_next(entries, &entry); at = entry.next) {
        buffer_data(entries)[at] = entry.type == DT_REG   ? TREE_FILE
                                   : entry.type == DT_DIR ? TREE_DIRECTORY
                                                          : TREE_OTHER;
    }
    return result;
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
