#include "base/remove_tree.h"

#include "base/cleanup.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

// Folders below this depth are moved to the top and removed from there, which bounds the
// descriptors and the stack that a hostile tree can demand.
enum { DEEPEST = 32, MOST_RETRIES = 8 };

struct removal {
    const char *path;
    int top;
    size_t budget;
    unsigned long hoisted;
    struct error *error;
};

static int fail(struct removal *removal, const char *name, int depth) {
    return depth == 0
               ? error_from_errno(removal->error, "cannot remove %s", name)
               : error_from_errno(removal->error, "cannot remove %s in %s", name, removal->path);
}

static int open_up(int parent, const char *name) {
    return fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
}

static int open_directory(int parent, const char *name) {
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(parent, name, flags);
    return fd < 0 && errno == EACCES && open_up(parent, name) == 0 ? openat(parent, name, flags)
                                                                   : fd;
}

static int hoist(struct removal *removal, int parent, const char *name) {
    open_up(parent, name); // a move rewrites its ".." entry
    for (;;) {
        char fresh[32];
        snprintf(fresh, sizeof fresh, ".deep-%lu", removal->hoisted++);
        if (renameat2(parent, name, removal->top, fresh, RENAME_NOREPLACE) == 0) {
            return 0;
        }
        if (errno != EEXIST) {
            return fail(removal, name, DEEPEST);
        }
    }
}

static int remove_entry(struct removal *removal, int parent, const char *name, int depth);

static int empty_directory(struct removal *removal, int parent, const char *name, int depth) {
    int fd = open_directory(parent, name);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        fd_close(&fd);
        return errno == ENOENT ? 0 : fail(removal, name, depth);
    }
    if (depth == 0) {
        removal->top = fd;
    }
    int result = 0;
    for (struct dirent *entry; result == 0 && (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            result = remove_entry(removal, fd, entry->d_name, depth + 1);
        }
    }
    closedir(listing);
    return result;
}

static int remove_directory(struct removal *removal, int parent, const char *name, int depth) {
    for (int tries = 0; unlinkat(parent, name, AT_REMOVEDIR) < 0 && errno != ENOENT; tries++) {
        // EBUSY is a mount point: as with rm -r, its contents go and it stays.
        bool has_entries = errno == ENOTEMPTY || errno == EEXIST || (errno == EBUSY && tries == 0);
        if (!has_entries || tries == MOST_RETRIES) {
            return fail(removal, name, depth);
        }
        if (depth == DEEPEST) {
            return hoist(removal, parent, name);
        }
        unsigned long hoisted = removal->hoisted;
        if (empty_directory(removal, parent, name, depth) < 0) {
            return -1;
        }
        if (removal->hoisted != hoisted) {
            tries = 0;
        }
    }
    return 0;
}

static int remove_entry(struct removal *removal, int parent, const char *name, int depth) {
    if (removal->budget-- == 0) {
        return error_set(removal->error, EAGAIN, "cannot remove %s", removal->path);
    }
    int result = unlinkat(parent, name, 0);
    if (result < 0 && errno == EACCES && depth > 0) {
        fchmod(parent, S_IRWXU);
        result = unlinkat(parent, name, 0);
    }
    if (result == 0 || errno == ENOENT) {
        return 0;
    }
    return errno == EISDIR ? remove_directory(removal, parent, name, depth)
                           : fail(removal, name, depth);
}

int remove_tree(const char *path, size_t budget, struct error *error) {
    struct removal removal = {.path = path, .top = -1, .budget = budget, .error = error};
    return remove_entry(&removal, AT_FDCWD, path, 0);
}
