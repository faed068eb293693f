#include "utilities/path.h"

#include "base/ascii.h"
#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/walk.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_LINKS = 256 };

static char *concatenate(const char *first, const char *second, const char *third) {
    char *result = memory_resize(NULL, strlen(first) + strlen(second) + strlen(third) + 1);
    stpcpy(stpcpy(stpcpy(result, first), second), third);
    return result;
}

size_t path_trimmed_size(const char *path) {
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/') {
        size--;
    }
    return size;
}

const char *path_last(const char *path) {
    size_t size = path_trimmed_size(path);
    const char *slash = size > 1 ? memrchr(path, '/', size) : NULL;
    return slash ? slash + 1 : path;
}

bool path_ends_in_dots(const char *path) {
    const char *last = path_last(path);
    size_t size = path_trimmed_size(last);
    return size > 0 && size <= 2 && strspn(last, ".") == size;
}

bool path_tail_matches(const char *pattern, const char *path, int flags) {
    while (fnmatch(pattern, path, flags) != 0) {
        if (!(path = strchr(path, '/'))) {
            return false;
        }
        path++;
    }
    return true;
}

char *path_base(const char *path) {
    const char *last = path_last(path);
    return memory_copy_part(last, path_trimmed_size(last));
}

char *path_folder(const char *path) {
    size_t size = (size_t)(path_last(path) - path);
    if (size == 0) {
        return memory_copy_text(*path == '/' ? "/" : ".");
    }
    char *folder = memory_copy_part(path, size);
    folder[path_trimmed_size(folder)] = '\0';
    return folder;
}

char *path_join(const char *folder, const char *name) {
    bool has_slash = !*folder || *name == '/' || folder[strlen(folder) - 1] == '/';
    return concatenate(folder, has_slash ? "" : "/", name);
}

char *path_with_suffix(const char *path, const char *suffix) {
    char *result = concatenate(path, suffix, "");
    stpcpy(result + path_trimmed_size(path), suffix);
    return result;
}

bool path_is_folder(const char *path) {
    struct stat status;
    if (stat(path, &status) < 0) {
        return false;
    }
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode);
}

bool path_is_empty_folder(const char *path) {
    AUTO_LISTING struct listing listing = {0};
    return listing_read(&listing, path, false) == 0 && listing.count == 0;
}

char *path_read_link(const char *path) {
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    return size < 0 ? NULL : memory_copy_part(target, (size_t)size);
}

static void drop_last(char *resolved) {
    char *slash = strrchr(resolved, '/');
    slash[slash == resolved] = '\0';
}

static bool add_component(char resolved[PATH_MAX], const char *name, size_t size) {
    char *end = strchr(resolved, '\0');
    if ((size_t)(end - resolved) + size + 2 > PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (end[-1] != '/') {
        *end++ = '/';
    }
    *(char *)mempcpy(end, name, size) = '\0';
    return true;
}

// Whether `resolved`, which is no link to follow, will do with `rest` still to come.
static bool is_acceptable(const char *resolved, const char *rest, enum path_need need,
                          bool follow) {
    if (need == PATH_NEEDS_NOTHING ||
        (*rest ? path_is_folder(resolved) : !access(resolved, F_OK))) {
        return true;
    }
    rest += strspn(rest, "/");
    return errno == ENOENT && need == PATH_NEEDS_FOLDER &&
           (!*rest || (!follow && !has_prefix(rest, "..")));
}

char *path_resolve(const char *path, enum path_need need, bool follow) {
    char resolved[PATH_MAX] = "/";
    errno = ENOENT;
    if (!*path || (*path != '/' && !getcwd(resolved, sizeof resolved))) {
        return NULL;
    }
    AUTO_FREE char *pending = NULL;
    int links = 0;
    for (const char *rest = path; *(rest += strspn(rest, "/"));) {
        const char *name = rest;
        size_t size = strcspn(name, "/");
        rest += size;
        if (size <= 2 && strspn(name, ".") == size) {
            if (size == 2) {
                drop_last(resolved);
            }
            continue;
        }
        if (!add_component(resolved, name, size)) {
            return NULL;
        }
        AUTO_FREE char *target = follow ? path_read_link(resolved) : NULL;
        if (target && links++ < MOST_LINKS) {
            char *longer = concatenate(target, rest, "");
            free(pending);
            rest = pending = longer;
            drop_last(resolved);
            resolved[1] = *target == '/' ? '\0' : resolved[1];
        } else if (target && need != PATH_NEEDS_NOTHING) {
            errno = ELOOP;
            return NULL;
        } else if (!is_acceptable(resolved, rest, need, follow)) {
            return NULL;
        }
    }
    return memory_copy_text(resolved);
}

char *path_resolve_folder(const char *path) {
    if (path_ends_in_dots(path) || path[path_trimmed_size(path)]) {
        return path_resolve(path, PATH_NEEDS_NOTHING, true);
    }
    AUTO_FREE char *folder = path_folder(path);
    AUTO_FREE char *resolved = path_resolve(folder, PATH_NEEDS_NOTHING, true);
    return resolved ? path_join(resolved, path_last(path) + (strcmp(path, "/") == 0)) : NULL;
}

static bool starts_with_components(const char *path, const char *start, size_t size) {
    return size <= 1 || (strncmp(path, start, size) == 0 && (path[size] == '/' || !path[size]));
}

bool path_is_within(const char *path, const char *folder) {
    return starts_with_components(path, folder, strlen(folder));
}

char *path_relative(const char *path, const char *folder) {
    AUTO_BUFFER struct buffer result = {0};
    size_t common = strlen(folder);
    while (!starts_with_components(path, folder, common)) {
        common = (size_t)((const char *)memrchr(folder, '/', common) - folder);
        buffer_append(&result, "../", 3);
    }
    const char *rest = path + common + (path[common] == '/');
    buffer_append_text(&result, rest);
    size_t size = buffer_size(&result);
    return size ? memory_copy_part(buffer_data(&result), size - !*rest) : memory_copy_text(".");
}

char *path_temporary_beside(const char *target) {
    char name[32];
    snprintf(name, sizeof name, ".new-%08" PRIx32 "%08" PRIx32, arc4random(), arc4random());
    AUTO_FREE char *folder = path_folder(target);
    return path_join(folder, name);
}
