// A tree may have 20 million entries. This stands in for the kernel's listing of a folder.
//
// libraries: tree
#include "../support/check.h"
#include "tree/operations.h"
#include "tree/parallel.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ENTRY_SIZE = 24 };

static size_t entries_left;

ssize_t getdents64(int fd, void *buffer, size_t length) {
    (void)fd;
    const struct dirent64 entry = {.d_reclen = ENTRY_SIZE, .d_name = "-"};
    size_t used = 0;
    for (; entries_left > 0 && used + ENTRY_SIZE <= length; entries_left--, used += ENTRY_SIZE) {
        memcpy((char *)buffer + used, &entry, ENTRY_SIZE);
    }
    return (ssize_t)used;
}

// Gives the status of the scan, which ends its process if it fails.
static int scan(size_t entries, char *said, size_t size) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        cap_memory(128);
        entries_left = entries;
        struct worker worker = {.cursor.tree = &(struct tree){0},
                                .context = &(struct selection){0}};
        scan_entries(&worker, &(struct node){.name = "folder", .depth = 1}, open("/", O_PATH));
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    CHECK(read(ends[0], said, size - 1) >= 0);
    close(ends[0]);
    return WEXITSTATUS(status);
}

int main(void) {
    char said[256] = "";
    CHECK(scan(10000, said, sizeof said) == EXIT_SUCCESS);
    CHECK(scan(SIZE_MAX, said, sizeof said) == EXIT_FAILURE);
    CHECK(strcmp(said, "LIMIT\nthere are more than 20 million files\n") == 0);
    return EXIT_SUCCESS;
}
