// base/remove_tree.h by paths, since a folder of the virtual filesystem has no descriptor.
#include "base/remove_tree.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct removal {
    char path[PATH_MAX + NAME_MAX + 1]; // the calls refuse a longer one, which bounds the depth
    size_t budget;
    struct error *error;
};

static int remove_entry(struct removal *removal, char *end);

static int empty_directory(struct removal *removal, char *end) {
    if (access(removal->path, R_OK | W_OK | X_OK) < 0 && errno == EACCES) {
        chmod(removal->path, S_IRWXU);
    }
    DIR *listing = opendir(removal->path);
    if (!listing) {
        return errno == ENOENT
                   ? 0
                   : error_from_errno(removal->error, "cannot remove %s", removal->path);
    }
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            result = remove_entry(removal, stpcpy(stpcpy(end, "/"), entry->d_name));
        }
    }
    closedir(listing);
    *end = '\0';
    return result;
}

static int remove_entry(struct removal *removal, char *end) {
    if (removal->budget-- == 0) {
        return error_set(removal->error, EAGAIN, "cannot remove %s", removal->path);
    }
    int result = unlink(removal->path);
    if (result < 0 && errno == EISDIR) {
        if (empty_directory(removal, end) < 0) {
            return -1;
        }
        result = rmdir(removal->path);
    }
    return result == 0 || errno == ENOENT
               ? 0
               : error_from_errno(removal->error, "cannot remove %s", removal->path);
}

int remove_tree(const char *path, size_t budget, struct error *error) {
    struct removal removal = {.budget = budget, .error = error};
    if (snprintf(removal.path, PATH_MAX, "%s", path) >= PATH_MAX) {
        return error_set(error, ENAMETOOLONG, "cannot remove %.200s...", path);
    }
    return remove_entry(&removal, strchr(removal.path, '\0'));
}
