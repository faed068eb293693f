#include "vfs/folder.h"

#include "base/cleanup.h"
#include "base/directory.h"
#include "base/memory.h"
#include "vfs/resolve.h"
#include "vfs/table.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

static int open_with(int directory, const char *path, int flags, mode_t mode, uint64_t resolve) {
    struct open_how how = {
        .flags = (unsigned)flags,
        .mode = flags & O_CREAT ? mode & ALLPERMS : 0,
        .resolve = resolve,
    };
    return (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
}

int folder_open(int root, const char *name, int flags, mode_t mode) {
    return open_with(root, name, flags, mode, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

static int hold(int root, const char *name) {
    return folder_open(root, name, O_PATH | O_NOFOLLOW | O_CLOEXEC, 0);
}

// The folder that holds a name, and the name's last part.
struct entry {
    int parent;
    int opened;
    const char *name;
};

static void entry_close(struct entry *entry) {
    fd_close(&entry->opened);
}

#define AUTO_ENTRY __attribute__((cleanup(entry_close)))

static struct entry entry_of(int root, const char *name) {
    const char *slash = strrchr(name, '/');
    if (!slash) {
        return (struct entry){root, -1, name};
    }
    char folder[PATH_MAX];
    *(char *)mempcpy(folder, name, (size_t)(slash - name)) = '\0';
    int opened = folder_open(root, folder, O_PATH | O_DIRECTORY | O_CLOEXEC, 0);
    return (struct entry){opened, opened, slash + 1};
}

static struct {
    bool is_on;
    int parent; // the first folder that was opened in it
    int root;
    size_t path_size;
    char path[PATH_MAX];
} batch;

void folder_begin_batch(void) {
    batch.is_on = true;
    batch.parent = -1;
}

void folder_end_batch(void) {
    batch.is_on = false;
    fd_close(&batch.parent);
}

static struct entry entry_in_batch(int root, const char *name) {
    const char *slash = strrchr(name, '/');
    size_t size = slash ? (size_t)(slash - name) : 0;
    if (batch.parent >= 0 && root == batch.root && size == batch.path_size &&
        memcmp(name, batch.path, size) == 0) {
        return (struct entry){batch.parent, -1, name + size + 1};
    }
    struct entry entry = entry_of(root, name);
    if (batch.parent < 0) {
        batch.parent = fd_take(&entry.opened);
        batch.root = root;
        batch.path_size = size;
        memcpy(batch.path, name, size);
    }
    return entry;
}

int folder_stat(int root, const char *name, struct stat *status) {
    AUTO_ENTRY struct entry entry = batch.is_on ? entry_in_batch(root, name) : entry_of(root, name);
    bool is_root = strcmp(name, ".") == 0; // which may be closed to a search
    return entry.parent < 0 ? -1
                            : fstatat(entry.parent, is_root ? "" : entry.name, status,
                                      AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

int folder_list(int root, const char *name, struct buffer *entries) {
    AUTO_CLOSE int fd = folder_open(root, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
    return fd < 0 ? -1 : directory_read(fd, entries);
}

ssize_t folder_read_link(int root, const char *name, char *target, size_t size) {
    AUTO_ENTRY struct entry entry = entry_of(root, name);
    return entry.parent < 0 ? -1 : readlinkat(entry.parent, entry.name, target, size);
}

// Holds what is at a name, unless that is a link.
static int hold_file(int root, const char *name) {
    return strcmp(name, ".") == 0 ? fcntl(root, F_DUPFD_CLOEXEC, 0)
                                  : folder_open(root, name, O_PATH | O_CLOEXEC, 0);
}

// fchmodat would follow a link that took the file's place at the last moment.
static int change_mode(int root, const char *name, mode_t mode) {
    AUTO_CLOSE int fd = hold_file(root, name);
    char path[sizeof DESCRIPTOR_PATH + 16];
    snprintf(path, sizeof path, DESCRIPTOR_PATH, fd);
    return fd < 0 ? -1 : fchmodat(fd, path, mode, 0);
}

int __real_utimensat(int directory, const char *path, const struct timespec times[2], int flags);

static int change_times(int root, const char *name, const struct timespec *times) {
    AUTO_CLOSE int fd = hold(root, name);
    return fd < 0 ? -1 : __real_utimensat(fd, "", times, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW);
}

int folder_change(int root, const char *name, const struct change *change) {
    if (change->kind == CHANGE_MODE) {
        return change_mode(root, name, change->mode);
    }
    if (change->kind == CHANGE_TIMES) {
        return change_times(root, name, change->times);
    }
    AUTO_ENTRY struct entry entry = entry_of(root, name);
    if (entry.parent < 0) {
        return -1;
    }
    switch (change->kind) {
    case CHANGE_MAKE_DIRECTORY: return mkdirat(entry.parent, entry.name, change->mode);
    case CHANGE_MAKE_LINK: return symlinkat(change->target, entry.parent, entry.name);
    case CHANGE_MAKE_PIPE: return mkfifoat(entry.parent, entry.name, change->mode);
    case CHANGE_REMOVE_DIRECTORY: return unlinkat(entry.parent, entry.name, AT_REMOVEDIR);
    default: return unlinkat(entry.parent, entry.name, 0);
    }
}

int folder_rename(int from_root, const char *from, int to_root, const char *to, unsigned flags) {
    AUTO_ENTRY struct entry old = entry_of(from_root, from);
    AUTO_ENTRY struct entry new = old.parent < 0 ? old : entry_of(to_root, to);
    return new.parent < 0 ? -1 : renameat2(old.parent, old.name, new.parent, new.name, flags);
}

int folder_link(int from_root, const char *from, int to_root, const char *to) {
    AUTO_ENTRY struct entry old = entry_of(from_root, from);
    AUTO_ENTRY struct entry new = old.parent < 0 ? old : entry_of(to_root, to);
    return new.parent < 0 ? -1 : linkat(old.parent, old.name, new.parent, new.name, 0);
}

int folder_open_plain(int root, const char *name, int flags, mode_t mode) {
    struct stat status;
    if (folder_stat(root, name, &status) == 0 && !S_ISREG(status.st_mode) &&
        !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode)) {
        return fail_with(EACCES);
    }
    return folder_open(root, name, flags, mode);
}

// A mount of a single file has that file's folder as its root, and its name as its state. Names
// below that file become one that folder_open refuses.
static const char *name_of(struct place place) {
    if (!place.mount->state) {
        return place.name;
    }
    return strcmp(place.name, ".") == 0 ? place.mount->state : "../.";
}

static int open_place(struct place place, int flags, mode_t mode) {
    return (place.mount->is_own ? folder_open : folder_open_plain)(place.mount->root,
                                                                   name_of(place), flags, mode);
}

static int stat_place(struct place place, struct stat *status) {
    return folder_stat(place.mount->root, name_of(place), status);
}

static int list_place(struct place place, struct buffer *entries) {
    return folder_list(place.mount->root, name_of(place), entries);
}

static ssize_t read_link_place(struct place place, char *target, size_t size) {
    return folder_read_link(place.mount->root, name_of(place), target, size);
}

static int access_place(struct place place, int mode) {
    AUTO_CLOSE int fd = hold_file(place.mount->root, name_of(place));
    return fd < 0 ? -1 : (int)syscall(SYS_faccessat2, fd, "", mode, AT_EACCESS | AT_EMPTY_PATH);
}

static int change_place(struct place place, const struct change *change) {
    if (change->kind == CHANGE_MAKE_PIPE && !place.mount->is_own) {
        return fail_with(EPERM);
    }
    return folder_change(place.mount->root, name_of(place), change);
}

static int rename_place(struct place from, struct place to) {
    return folder_rename(from.mount->root, name_of(from), to.mount->root, name_of(to), 0);
}

static int link_place(struct place from, struct place to) {
    return folder_link(from.mount->root, name_of(from), to.mount->root, name_of(to));
}

const struct driver folder_driver = {
    .open = open_place,
    .stat = stat_place,
    .list = list_place,
    .read_link = read_link_place,
    .access = access_place,
    .change = change_place,
    .rename = rename_place,
    .link = link_place,
};

int folder_open_root(const char *source, struct mount *mount, struct stat *status) {
    int fd = vfs_keep(open_with(AT_FDCWD, source, O_PATH | O_CLOEXEC, 0, RESOLVE_NO_SYMLINKS));
    if (fd < 0 || fstatat(fd, "", status, AT_EMPTY_PATH) < 0) {
        return -1;
    }
    mount->takes_owner = !mount->is_own && syscall(SYS_geteuid) == 0 && status->st_uid != 0;
    mount->uid = status->st_uid;
    mount->gid = status->st_gid;
    return fd;
}

int vfs_mount_host(struct mount mount, const char *source) {
    struct stat status;
    mount.driver = &folder_driver;
    mount.root = folder_open_root(source, &mount, &status);
    if (mount.root >= 0 && !S_ISDIR(status.st_mode)) {
        AUTO_FREE char *folder = memory_copy_text(source);
        mount.state = strrchr(source, '/') + 1;
        strrchr(folder, '/')[1] = '\0';
        mount.root = folder_open_root(folder, &(struct mount){0}, &status);
    }
    if (mount.root < 0) {
        return -1;
    }
    vfs_mount(mount);
    return 0;
}
