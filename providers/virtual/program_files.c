#include "virtual/program_files.h"
#include "base/directory.h"
#include "utilities/utility.h"
#include "vfs/resolve.h"
#include "virtual/host_calls.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// A copy of such a file still works.
#define SCRIPT "#!/bin/sh\nexec /usr/bin/%s \"$@\"\n"

enum { FOLDER_INODE = 100 };

// The utilities come first, and then the host commands. -1 for neither.
static ssize_t index_of(const char *name) {
    size_t index = 0;
    for (; index < utility_count(); index++) {
        if (strcmp(utility_at(index)->name, name) == 0) {
            return (ssize_t)index;
        }
    }
    for (const char *each = host_calls_command_names(); *each; each += strlen(each) + 1, index++) {
        if (strcmp(each, name) == 0) {
            return (ssize_t)index;
        }
    }
    return -1;
}

static int stat_place(struct place place, struct stat *status) {
    if (strcmp(place.name, ".") == 0) {
        *status = vfs_made_up_status(S_IFDIR | 0755, FOLDER_INODE);
        return 0;
    }
    ssize_t index = index_of(place.name);
    if (index < 0) {
        return fail_with(ENOENT);
    }
    *status = vfs_made_up_status(S_IFREG | 0755, FOLDER_INODE + 1 + (ino_t)index);
    status->st_size = snprintf(NULL, 0, SCRIPT, place.name);
    return 0;
}

static int open_place(struct place place, int flags, mode_t mode) {
    (void)mode;
    struct stat status;
    if (stat_place(place, &status) < 0) {
        return -1;
    }
    if (S_ISDIR(status.st_mode) || (flags & O_DIRECTORY)) {
        return fail_with(S_ISDIR(status.st_mode) ? EISDIR : ENOTDIR);
    }
    int ends[2];
    if (pipe2(ends, flags & O_CLOEXEC) < 0) {
        return -1;
    }
    dprintf(ends[1], SCRIPT, place.name);
    close(ends[1]);
    return ends[0];
}

static int list_place(struct place place, struct buffer *entries) {
    if (strcmp(place.name, ".") != 0) {
        return fail_with(index_of(place.name) >= 0 ? ENOTDIR : ENOENT);
    }
    for (size_t i = 0; i < utility_count(); i++) {
        directory_add(entries, DT_REG, utility_at(i)->name);
    }
    for (const char *each = host_calls_command_names(); *each; each += strlen(each) + 1) {
        if (!utility_find(each)) {
            directory_add(entries, DT_REG, each);
        }
    }
    return 0;
}

static const struct driver driver = {.open = open_place, .stat = stat_place, .list = list_place};

void program_files_mount(void) {
    vfs_mount((struct mount){.point = "/bin", .driver = &driver, .read_only = true});
    vfs_mount((struct mount){.point = "/usr/bin", .driver = &driver, .read_only = true});
}

const struct utility *program_files_utility(const char *path) {
    char name[PATH_MAX];
    const struct mount *mount = vfs_locate(path, name);
    if (!mount || mount->driver != &driver) {
        return NULL;
    }
    const struct utility *command = host_calls_find_command(name);
    return command ? command : utility_find(name);
}
