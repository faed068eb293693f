#include "vfs/resolve.h"

#include "vfs/table.h"
#include "vfs/working_directory.h"

#include <string.h>

enum { MOST_LINKS = 40 };

static ino_t hash_of(const char *path) {
    ino_t hash = 0;
    for (; *path; path++) {
        hash = hash * 131 + (unsigned char)*path;
    }
    return hash;
}

int target_stat(const struct target *target, struct stat *status) {
    const struct mount *mount = target->place.mount;
    if (table_conceals(target->path)) {
        return fail_with(ENOENT);
    }
    table_enter(mount);
    int result = mount->driver->stat(target->place, status);
    table_leave(mount);
    if ((result < 0 || S_ISLNK(status->st_mode)) && table_is_scaffold(target->path)) {
        *status = vfs_made_up_status(S_IFDIR | 0755, hash_of(target->path));
        status->st_uid = status->st_gid = VFS_USER_ID;
        return 0;
    }
    if (result == 0 && status->st_dev != 0) {
        status->st_uid = status->st_gid = VFS_USER_ID;
    }
    return result;
}

ssize_t target_read_link(const struct target *target, char *text, size_t size) {
    const struct mount *mount = target->place.mount;
    struct stat status;
    if (!mount->driver->read_link || table_conceals(target->path) ||
        table_is_scaffold(target->path)) {
        return target_stat(target, &status) < 0 ? -1 : fail_with(EINVAL);
    }
    table_enter(mount);
    ssize_t result = mount->driver->read_link(target->place, text, size);
    table_leave(mount);
    return result;
}

bool target_is_read_only(const struct target *target) {
    return target->place.mount->read_only || table_protection(target->path) >= PROTECT_READ_ONLY;
}

// While a target is built, its path is empty for the root.
static size_t begin(struct target *target, const char *path) {
    const char *start = path[0] == '/' ? "/" : working_directory();
    return (size_t)(stpcpy(target->path, start[1] ? start : "") - target->path);
}

static void settle(struct target *target, size_t size) {
    stpcpy(target->path + size, size > 0 ? "" : "/");
    target->place = table_place(target->path);
}

static bool append(struct target *target, size_t *size, const char *name, size_t name_size) {
    if (name_size > NAME_MAX || *size + name_size + 2 > PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    target->path[*size] = '/';
    memcpy(target->path + *size + 1, name, name_size);
    *size += name_size + 1;
    return true;
}

static bool is_dots(const char *name, size_t size, size_t count) {
    return size == count && strncmp(name, "..", count) == 0;
}

static int check_text(const char *path, struct target *target) {
    size_t size = strnlen(path, PATH_MAX);
    if (size == 0 || size == PATH_MAX) {
        return fail_with(size == 0 ? ENOENT : ENAMETOOLONG);
    }
    target->needs_directory = path[size - 1] == '/';
    while (size > 0 && path[size - 1] == '/') {
        size--;
    }
    const char *slash = memrchr(path, '/', size);
    const char *last = slash ? slash + 1 : path;
    size_t last_size = (size_t)(path + size - last);
    target->ends_in_dot = is_dots(last, last_size, 1) || is_dots(last, last_size, 2);
    target->needs_directory = target->needs_directory || target->ends_in_dot;
    return 0;
}

// False where the meaning of the path depends on what its names are.
static bool fold(const char *path, struct target *target) {
    size_t size = begin(target, path);
    while (*(path += strspn(path, "/"))) {
        size_t name_size = strcspn(path, "/");
        if (is_dots(path, name_size, 2) ||
            (!is_dots(path, name_size, 1) && !append(target, &size, path, name_size))) {
            return false;
        }
        path += name_size;
    }
    settle(target, size);
    return !target->needs_directory;
}

// Puts a link's text before `rest`, which lies in `unwalked`.
static int splice_link(const struct target *link, char unwalked[PATH_MAX], const char *rest) {
    char text[PATH_MAX];
    ssize_t size = target_read_link(link, text, sizeof text);
    size_t rest_size = strlen(rest) + 1;
    if (size <= 0 || (size_t)size + rest_size > PATH_MAX) {
        return size < 0 ? -1 : fail_with(size == 0 ? ENOENT : ENAMETOOLONG);
    }
    memmove(unwalked + size, rest, rest_size);
    memcpy(unwalked, text, (size_t)size);
    return 0;
}

static size_t without_last_name(const struct target *target, size_t size) {
    return size > 0 ? (size_t)((const char *)memrchr(target->path, '/', size) - target->path) : 0;
}

static int walk(char unwalked[PATH_MAX], bool follow, struct target *target) {
    size_t size = begin(target, unwalked);
    int links = 0;
    for (const char *rest = unwalked; *(rest += strspn(rest, "/"));) {
        const char *name = rest;
        size_t name_size = strcspn(name, "/");
        rest += name_size;
        if (is_dots(name, name_size, 1) || is_dots(name, name_size, 2)) {
            size = name_size == 2 ? without_last_name(target, size) : size;
            continue;
        }
        if (!append(target, &size, name, name_size)) {
            return -1;
        }
        settle(target, size);
        bool is_last = !rest[strspn(rest, "/")];
        struct stat status;
        if (target_stat(target, &status) < 0) {
            return is_last && errno == ENOENT ? 0 : -1;
        }
        if (S_ISLNK(status.st_mode) && (follow || !is_last)) {
            if (++links > MOST_LINKS || splice_link(target, unwalked, rest) < 0) {
                return links > MOST_LINKS ? fail_with(ELOOP) : -1;
            }
            rest = unwalked;
            size = *rest == '/' ? 0 : without_last_name(target, size);
        } else if (*rest && !S_ISDIR(status.st_mode)) {
            return fail_with(ENOTDIR);
        }
    }
    settle(target, size);
    return 0;
}

int resolve(const char *path, bool follow, struct target *target) {
    char unwalked[PATH_MAX];
    if (check_text(path, target) < 0) {
        return -1;
    }
    stpcpy(unwalked, path);
    return walk(unwalked, follow, target);
}

int resolve_and_call(const char *path, bool follow, target_function *function, void *context) {
    struct target target;
    if (check_text(path, &target) < 0) {
        return -1;
    }
    if (fold(path, &target)) {
        int result = function(&target, context);
        if (result >= 0 || errno != ELOOP) {
            return result;
        }
    }
    return resolve(path, follow, &target) < 0 ? -1 : function(&target, context);
}

const struct mount *vfs_locate(const char *path, char name[]) {
    struct target target;
    if (resolve(path, true, &target) < 0) {
        return NULL;
    }
    stpcpy(name, target.place.name);
    return target.place.mount;
}
