// /dev: a few harmless devices of the host, and names for the process's own descriptors.
#include "base/directory.h"
#include "base/memory.h"
#include "vfs/folder.h"
#include "vfs/resolve.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ROOT_INODE = 1, DESCRIPTORS_INODE };

static const char *const devices[] = {"null", "zero", "full", "random", "urandom", "tty"};
static const char *const streams[] = {"stdin", "stdout", "stderr"};

static long guest_process;

static bool is_device(const char *name) {
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        if (strcmp(name, devices[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_folder(const char *name) {
    return strcmp(name, ".") == 0 || strcmp(name, "fd") == 0;
}

// The open descriptor that a name stands for, or -1. The guest's own are not the sandbox's.
static int descriptor_of(const char *name) {
    long fd = -1;
    for (int i = 0; i < (int)COUNT_OF(streams); i++) {
        fd = strcmp(name, streams[i]) == 0 ? i : fd;
    }
    if (strncmp(name, "fd/", 3) == 0 && name[3] && !name[3 + strspn(name + 3, "0123456789")]) {
        fd = strtol(name + 3, NULL, 10);
    }
    bool is_open = fd >= 0 && fd < vfs_first_private() && syscall(SYS_getpid) != guest_process &&
                   fcntl((int)fd, F_GETFD) >= 0;
    return is_open ? (int)fd : fail_with(ENOENT);
}

// A duplicate, unlike Linux's new opening, can never have more rights than the descriptor.
static int open_place(struct place place, int flags, mode_t mode) {
    if (is_device(place.name)) {
        return folder_open(place.mount->root, place.name, flags & ~O_TRUNC, mode);
    }
    if (strcmp(place.name, "ptmx") == 0 && syscall(SYS_getpid) == guest_process) {
        return openat(place.mount->root, place.name, flags); // in a container it is a link
    }
    if (is_folder(place.name)) {
        return fail_with(EISDIR);
    }
    int fd = descriptor_of(place.name);
    if (fd < 0) {
        return fail_with(flags & O_CREAT ? EACCES : ENOENT);
    }
    return fcntl(fd, flags & O_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
}

static int stat_place(struct place place, struct stat *status) {
    if (is_folder(place.name)) {
        *status =
            vfs_made_up_status(S_IFDIR | 0755, *place.name == '.' ? ROOT_INODE : DESCRIPTORS_INODE);
        return 0;
    }
    if (is_device(place.name)) {
        return folder_stat(place.mount->root, place.name, status);
    }
    int fd = descriptor_of(place.name);
    return fd < 0 ? -1 : fstatat(fd, "", status, AT_EMPTY_PATH);
}

static int list_place(struct place place, struct buffer *entries) {
    struct stat status;
    if (!is_folder(place.name)) {
        return stat_place(place, &status) < 0 ? -1 : fail_with(ENOTDIR);
    }
    if (*place.name == '.') {
        directory_add(entries, DT_DIR, "fd");
        for (size_t i = 0; i < COUNT_OF(devices); i++) {
            directory_add(entries, DT_CHR, devices[i]);
        }
    }
    for (int fd = 0; fd < (*place.name == '.' ? 3 : vfs_first_private()); fd++) {
        char name[sizeof "fd/" + 16];
        snprintf(name, sizeof name, "fd/%d", fd);
        if (stat_place((struct place){place.mount, name}, &status) == 0) {
            directory_add(entries, (unsigned char)IFTODT(status.st_mode),
                          *place.name == '.' ? streams[fd] : name + 3);
        }
    }
    return 0;
}

int vfs_mount_devices(void) {
    static const struct driver driver = {
        .open = open_place, .stat = stat_place, .list = list_place};
    struct mount mount = {.point = "/dev", .driver = &driver};
    struct stat status;
    guest_process = syscall(SYS_getpid);
    mount.root = folder_open_root("/dev", &(struct mount){0}, &status);
    vfs_mount(mount);
    return mount.root;
}
