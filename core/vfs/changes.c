// The C library's calls that open, make, move and remove files.
#include "base/cleanup.h"
#include "vfs/resolve.h"
#include "vfs/table.h"
#include "vfs/working_directory.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

// On the host these bits would lend the rights of whoever runs moonbox.
static mode_t harmless(mode_t mode) {
    return mode & (ACCESSPERMS | S_ISVTX);
}

static int check_writable(const struct target *target) {
    return table_conceals(target->path) || target_is_read_only(target) ? fail_with(EROFS) : 0;
}

static int check_movable(const struct target *target) {
    if (target->ends_in_dot) {
        return fail_with(EINVAL);
    }
    if (table_is_scaffold(target->path) || table_protection(target->path) == PROTECT_PINNED) {
        return fail_with(EBUSY);
    }
    return check_writable(target);
}

static int apply(const struct target *target, const struct change *change) {
    const struct mount *mount = target->place.mount;
    if (!mount->driver->change) {
        return fail_with(EACCES);
    }
    table_enter(mount);
    int result = mount->driver->change(target->place, change);
    table_leave(mount);
    return result;
}

// The folders that lead to a mount point are made when they are first changed. Returns whether a
// call that has failed on the first `size` bytes of `path` is worth another try.
static bool make_scaffold(const char *path, size_t size) {
    struct target folder;
    char *end = mempcpy(folder.path, path, size);
    *end = '\0';
    if (errno != ENOENT || size == 0 || !table_is_scaffold(folder.path)) {
        return false;
    }
    for (char *slash = folder.path; slash != end;) {
        slash = strchrnul(slash + 1, '/');
        *slash = '\0';
        folder.place = table_place(folder.path);
        if (!target_is_read_only(&folder)) {
            apply(&folder, &(struct change){CHANGE_MAKE_DIRECTORY, .mode = 0755});
        }
        *slash = '/';
    }
    return true;
}

static bool make_scaffold_above(const struct target *target) {
    return make_scaffold(target->path, (size_t)(strrchr(target->path, '/') - target->path));
}

struct opening {
    int flags;
    mode_t mode;
};

static int open_in_mount(const struct target *target, const struct opening *opening) {
    const struct mount *mount = target->place.mount;
    table_enter(mount);
    int fd = mount->driver->open(target->place, opening->flags, opening->mode);
    table_leave(mount);
    return fd;
}

static int open_target(const struct target *target, void *context) {
    const struct opening *opening = context;
    bool creates = opening->flags & O_CREAT;
    bool writes = (opening->flags & O_ACCMODE) != O_RDONLY || (opening->flags & O_TRUNC) || creates;
    if (table_conceals(target->path) || table_protection(target->path) == PROTECT_HIDDEN) {
        return fail_with(table_conceals(target->path) && !creates ? ENOENT : EACCES);
    }
    if (writes && target_is_read_only(target)) {
        struct stat status;
        bool is_link = target_stat(target, &status) < 0 ? errno == ELOOP : S_ISLNK(status.st_mode);
        return fail_with(is_link ? ELOOP : EROFS);
    }
    if (creates && (target->needs_directory ||
                    (strcmp(target->place.name, ".") != 0 && table_is_scaffold(target->path)))) {
        return fail_with(EISDIR);
    }
    int fd = open_in_mount(target, opening);
    return fd < 0 && creates && make_scaffold_above(target) ? open_in_mount(target, opening) : fd;
}

int __wrap_open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    struct opening opening = {flags, flags & O_CREAT ? harmless(va_arg(arguments, mode_t)) : 0};
    va_end(arguments);
    bool follow = !(flags & O_NOFOLLOW) && !((flags & O_CREAT) && (flags & O_EXCL));
    return resolve_and_call(path, follow, open_target, &opening);
}

int __wrap___open_2(const char *path, int flags) {
    return __wrap_open(path, flags, 0);
}

FILE *__wrap_fopen(const char *path, const char *mode) {
    int flags = *mode == 'r' ? 0 : O_CREAT | (*mode == 'w' ? O_TRUNC : O_APPEND);
    flags |= strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    flags |= (strchr(mode, 'e') ? O_CLOEXEC : 0) | (strchr(mode, 'x') ? O_EXCL : 0);
    int fd = open(path, flags, DEFFILEMODE);
    FILE *file = fd < 0 ? NULL : fdopen(fd, mode);
    if (!file) {
        fd_close(&fd);
    }
    return file;
}

int __wrap_truncate(const char *path, off_t size) {
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? -1 : ftruncate(fd, size);
}

static int make(const struct target *target, void *context) {
    const struct change *change = context;
    struct stat status;
    if (table_is_scaffold(target->path) || check_writable(target) < 0) {
        return fail_with(target_stat(target, &status) == 0 ? EEXIST
                         : errno == ELOOP                  ? ELOOP
                                                           : EROFS);
    }
    if (target->needs_directory && change->kind != CHANGE_MAKE_DIRECTORY) {
        return target_stat(target, &status) == 0 ? fail_with(EEXIST) : -1;
    }
    int result = apply(target, change);
    return result < 0 && make_scaffold_above(target) ? apply(target, change) : result;
}

int __wrap_mkdir(const char *path, mode_t mode) {
    struct change change = {CHANGE_MAKE_DIRECTORY, .mode = harmless(mode)};
    return resolve_and_call(path, false, make, &change);
}

int __wrap_mkfifo(const char *path, mode_t mode) {
    struct change change = {CHANGE_MAKE_PIPE, .mode = harmless(mode)};
    return resolve_and_call(path, false, make, &change);
}

int __wrap_symlink(const char *text, const char *path) {
    return resolve_and_call(path, false, make, &(struct change){CHANGE_MAKE_LINK, .target = text});
}

// A refusal must not hide that the file is absent, or that a link leads elsewhere.
static int refuse(const struct target *target) {
    int cause = errno;
    struct stat status;
    return target_stat(target, &status) < 0 ? -1 : fail_with(cause);
}

static int remove_target(const struct target *target, void *context) {
    const struct change *change = context;
    if (change->kind == CHANGE_REMOVE_FILE && target->needs_directory) {
        errno = EISDIR;
        return refuse(target);
    }
    if (check_movable(target) == 0) {
        return apply(target, change);
    }
    int cause = errno;
    struct stat status;
    if (target_stat(target, &status) < 0) {
        return -1;
    }
    return fail_with(change->kind == CHANGE_REMOVE_FILE && S_ISDIR(status.st_mode) ? EISDIR
                                                                                   : cause);
}

int __wrap_unlink(const char *path) {
    return resolve_and_call(path, false, remove_target,
                            &(struct change){.kind = CHANGE_REMOVE_FILE});
}

int __wrap_rmdir(const char *path) {
    struct change change = {.kind = CHANGE_REMOVE_DIRECTORY};
    return resolve_and_call(path, false, remove_target, &change);
}

int __wrap_remove(const char *path) {
    return unlink(path) == 0 ? 0 : errno == EISDIR ? rmdir(path) : -1;
}

static int alter(const char *path, bool follow, const struct change *change) {
    struct target target;
    if (resolve(path, follow, &target) < 0) {
        return -1;
    }
    if (check_writable(&target) < 0) {
        return refuse(&target);
    }
    int result = apply(&target, change);
    return result < 0 && make_scaffold(target.path, strlen(target.path)) ? apply(&target, change)
                                                                         : result;
}

int __wrap_chmod(const char *path, mode_t mode) {
    return alter(path, true, &(struct change){CHANGE_MODE, .mode = harmless(mode)});
}

int __wrap_utimensat(int directory, const char *path, const struct timespec times[2], int flags) {
    struct change change = {CHANGE_TIMES, .times = times};
    return directory == AT_FDCWD ? alter(path, !(flags & AT_SYMLINK_NOFOLLOW), &change)
                                 : fail_with(ENOSYS);
}

typedef int pair_operation(struct place from, struct place to);

static int join(const struct target *from, const struct target *to, pair_operation *operation) {
    const struct mount *mount = from->place.mount;
    if (!operation || (mount != to->place.mount && !(mount->is_own && to->place.mount->is_own))) {
        return fail_with(EXDEV);
    }
    table_enter(mount);
    int result = operation(from->place, to->place);
    if (result < 0 && make_scaffold_above(to)) {
        result = operation(from->place, to->place);
    }
    table_leave(mount);
    return result;
}

int __wrap_rename(const char *old, const char *new) {
    struct target from;
    struct target to;
    struct stat status;
    if (resolve(old, false, &from) < 0 || resolve(new, false, &to) < 0 ||
        target_stat(&from, &status) < 0) {
        return -1;
    }
    if (to.needs_directory && !S_ISDIR(status.st_mode)) {
        return fail_with(ENOTDIR);
    }
    if (check_movable(&from) < 0 || check_movable(&to) < 0) {
        return fail_with(errno == EINVAL ? EBUSY : errno);
    }
    int result = join(&from, &to, from.place.mount->driver->rename);
    if (result == 0 && S_ISDIR(status.st_mode)) {
        working_directory_announce_move(from.path, to.path);
    }
    return result;
}

// A second name for a file that is read-only would be a way to write it.
int __wrap_link(const char *old, const char *new) {
    struct target from;
    struct target to;
    struct stat status;
    if (resolve(old, false, &from) < 0 || resolve(new, false, &to) < 0 ||
        target_stat(&from, &status) < 0 || check_writable(&to) < 0) {
        return -1;
    }
    if (table_is_scaffold(to.path) || to.needs_directory) {
        return target_stat(&to, &status) < 0 ? -1 : fail_with(EEXIST);
    }
    return check_writable(&from) < 0 ? fail_with(EXDEV)
                                     : join(&from, &to, from.place.mount->driver->link);
}

// The kernel lets an owner change a file through any descriptor. Only one that can write shows that
// the file is in a writable place.
static int check_descriptor(int fd) {
    int flags = fcntl(fd, F_GETFL);
    struct stat status;
    if (flags < 0 || fstat(fd, &status) < 0) {
        return -1;
    }
    return (flags & O_ACCMODE) != O_RDONLY && S_ISREG(status.st_mode) ? 0 : fail_with(EPERM);
}

// The file may have been opened as the owner of its mount.
static struct mount owner_of(int fd) {
    struct stat status;
    bool is_foreign = syscall(SYS_geteuid) == 0 && fstatat(fd, "", &status, AT_EMPTY_PATH) == 0 &&
                      status.st_uid != 0;
    return is_foreign
               ? (struct mount){.takes_owner = true, .uid = status.st_uid, .gid = status.st_gid}
               : (struct mount){0};
}

int __real_fchmod(int fd, mode_t mode);
int __real_futimens(int fd, const struct timespec times[2]);

int __wrap_fchmod(int fd, mode_t mode) {
    struct mount owner = owner_of(fd);
    table_enter(&owner);
    int result = check_descriptor(fd) < 0 ? -1 : __real_fchmod(fd, harmless(mode));
    table_leave(&owner);
    return result;
}

int __wrap_futimens(int fd, const struct timespec times[2]) {
    struct mount owner = owner_of(fd);
    table_enter(&owner);
    int result = check_descriptor(fd) < 0 ? -1 : __real_futimens(fd, times);
    table_leave(&owner);
    return result;
}

int __wrap_fchown(int fd, uid_t uid, gid_t gid) {
    (void)fd;
    bool changes =
        (uid != VFS_USER_ID && uid != (uid_t)-1) || (gid != VFS_USER_ID && gid != (gid_t)-1);
    return changes ? fail_with(EPERM) : 0;
}
