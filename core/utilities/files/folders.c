#include "utilities/files/folders.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/files/mode.h"
#include "utilities/path.h"
#include "utilities/quote.h"

#include <error.h>
#include <stdio.h>
#include <string.h>

static bool make_one(const char *path, const struct folder_options *options, bool is_parent) {
    if (mkdir(path, options->has_mode ? options->mode : ACCESSPERMS) < 0) {
        int cause = errno;
        if (options->parents && path_is_folder(path)) {
            return true;
        }
        cause = is_parent && cause == EEXIST && errno == ENOTDIR ? ENOTDIR : cause;
        error(0, cause, "cannot create directory %s", quote_value(path));
        return false;
    }
    if (options->announcement) {
        printf("%s %s\n", options->announcement, quote_name(path));
    }
    if (options->has_mode && chmod(path, options->mode & ALLPERMS) < 0) {
        error(0, errno, "cannot set permissions of %s", quote_value(path));
        return false;
    }
    return true;
}

static bool make_parents(const char *path, struct folder_options options) {
    const mode_t needed = S_IWUSR | S_IXUSR;
    mode_t mask = mode_umask();
    options.has_mode = mask & needed;
    options.mode = (ACCESSPERMS & ~mask) | needed;
    AUTO_FREE char *parent = memory_copy_text(path);
    const char *last = path_last(parent);
    for (char *end = parent + 1; end < last; end++) {
        if (*end == '/' && end[-1] != '/') {
            *end = '\0';
            if (!make_one(parent, &options, true)) {
                return false;
            }
            *end = '/';
        }
    }
    return true;
}

bool folder_make(const char *path, const struct folder_options *options) {
    AUTO_FREE char *parent = path_folder(path);
    return (!options->parents || path_is_folder(parent) || make_parents(path, *options)) &&
           make_one(path, options, false);
}
