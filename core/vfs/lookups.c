// The C library's calls that look at files.
#include "base/cleanup.h"
#include "base/memory.h"
#include "vfs/folder.h"
#include "vfs/resolve.h"
#include "vfs/table.h"
#include "vfs/working_directory.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/statvfs.h>

static int stat_link(const struct target *target, void *status) {
    return target_stat(target, status);
}

static int stat_file(const struct target *target, void *context) {
    struct stat *status = context;
    return target_stat(target, status) < 0 ? -1 : S_ISLNK(status->st_mode) ? fail_with(ELOOP) : 0;
}

static bool ends_in_slash(const char *path) {
    return *path && path[strlen(path) - 1] == '/';
}

int __wrap_stat(const char *path, struct stat *status) {
    return resolve_and_call(path, true, stat_file, status);
}

int __wrap_lstat(const char *path, struct stat *status) {
    return resolve_and_call(path, ends_in_slash(path), stat_link, status);
}

void __wrap_directory_stat_names(const char *folder, char *const *names, size_t count,
                                 struct stat *statuses) {
    char path[PATH_MAX + NAME_MAX + 1]; // lstat refuses what is too long
    char *name = stpcpy(mempcpy(path, folder, strnlen(folder, PATH_MAX - 1)), "/");
    folder_begin_batch();
    for (size_t i = 0; i < count; i++) {
        *(char *)mempcpy(name, names[i], strnlen(names[i], NAME_MAX)) = '\0';
        if (lstat(path, &statuses[i]) < 0) {
            statuses[i].st_mode = 0;
        }
    }
    folder_end_batch();
}

int __wrap_fstat(int fd, struct stat *status) {
    int result = fd < 0 ? fail_with(EBADF) : fstatat(fd, "", status, AT_EMPTY_PATH);
    status->st_uid = status->st_gid = VFS_USER_ID;
    return result;
}

static int check_access(const struct target *target, void *context) {
    const struct mount *mount = target->place.mount;
    int mode = *(int *)context;
    struct stat status;
    if (stat_file(target, &status) < 0) {
        return -1;
    }
    if ((mode & W_OK) && target_is_read_only(target)) {
        return fail_with(EROFS);
    }
    if (mode == F_OK || !mount->driver->access || status.st_dev == 0) {
        return (status.st_mode >> 6 & mode) == (mode_t)mode ? 0 : fail_with(EACCES);
    }
    table_enter(mount);
    int result = mount->driver->access(target->place, mode);
    table_leave(mount);
    return result;
}

int __wrap_access(const char *path, int mode) {
    return resolve_and_call(path, true, check_access, &mode);
}

int __wrap_faccessat(int directory, const char *path, int mode, int flags) {
    (void)flags;
    return directory == AT_FDCWD ? access(path, mode) : fail_with(ENOSYS);
}

struct link_text {
    char *bytes;
    size_t size;
};

static int read_link(const struct target *target, void *context) {
    const struct link_text *text = context;
    return (int)target_read_link(target, text->bytes, text->size);
}

ssize_t __wrap_readlink(const char *path, char *bytes, size_t size) {
    return resolve_and_call(path, ends_in_slash(path), read_link, &(struct link_text){bytes, size});
}

ssize_t __wrap___readlink_chk(const char *path, char *bytes, size_t size, size_t room) {
    return __wrap_readlink(path, bytes, size < room ? size : room);
}

static char *hand_over(const char *path, char *place, size_t size) {
    if (place && strlen(path) >= size) {
        errno = ERANGE;
        return NULL;
    }
    return place ? memcpy(place, path, strlen(path) + 1) : memory_copy_text(path);
}

char *__wrap___realpath_chk(const char *path, char *resolved, size_t room) {
    struct target target;
    struct stat status;
    return resolve(path, true, &target) < 0 || target_stat(&target, &status) < 0
               ? NULL
               : hand_over(target.path, resolved, room);
}

char *__wrap_realpath(const char *path, char *resolved) {
    return __wrap___realpath_chk(path, resolved, PATH_MAX);
}

char *__wrap_getcwd(char *place, size_t size) {
    return hand_over(working_directory(), place, size);
}

char *__wrap___getcwd_chk(char *place, size_t size, size_t room) {
    return __wrap_getcwd(place, size < room ? size : room);
}

static int enter(const struct target *target, void *unused) {
    (void)unused;
    struct stat status;
    if (stat_file(target, &status) < 0) {
        return -1;
    }
    if (!S_ISDIR(status.st_mode) || !(status.st_mode & S_IXUSR)) {
        return fail_with(S_ISDIR(status.st_mode) ? EACCES : ENOTDIR);
    }
    working_directory_set(target->path);
    return 0;
}

int __wrap_chdir(const char *path) {
    return resolve_and_call(path, true, enter, NULL);
}

// The host's folder behind a path, where there is just one.
static int hold_folder(const char *path) {
    struct target target;
    if (resolve(path, true, &target) < 0) {
        return -1;
    }
    return target.place.mount->driver == &folder_driver
               ? open(target.path, O_PATH | O_DIRECTORY | O_CLOEXEC)
               : fail_with(ENOTSUP);
}

int __wrap_statvfs(const char *path, struct statvfs *status) {
    AUTO_CLOSE int fd = hold_folder(path);
    return fd < 0 ? -1 : fstatvfs(fd, status);
}

int __real_inotify_add_watch(int events, const char *path, uint32_t mask);

int __wrap_inotify_add_watch(int events, const char *path, uint32_t mask) {
    AUTO_CLOSE int fd = hold_folder(path);
    char on_host[sizeof DESCRIPTOR_PATH + 16];
    snprintf(on_host, sizeof on_host, DESCRIPTOR_PATH, fd);
    return fd < 0 ? -1 : __real_inotify_add_watch(events, on_host, mask);
}
