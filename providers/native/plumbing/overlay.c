#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "native/plumbing/plumbing.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>

enum { LARGEST_EXTENDED = 8 << 20 };

// The sandbox may have put links on the way; the kind that could lead out of it is not followed.
static int open_place(const char *path) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS};
    return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
}

static int attach(int tree, int place) {
    return move_mount(tree, "", place, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

static int add_file(int folder, const struct overlay_file *file) {
    AUTO_CLOSE int fd = openat(folder, file->name, O_WRONLY | O_CREAT | O_CLOEXEC, 0444);
    return fd < 0 ? -1 : file_write_all(fd, file->bytes, file->size);
}

static int make_tree(const struct overlay *overlay) {
    AUTO_CLOSE int filesystem = fsopen("tmpfs", FSOPEN_CLOEXEC);
    if (filesystem < 0 || fsconfig(filesystem, FSCONFIG_SET_STRING, "mode", "755", 0) < 0 ||
        fsconfig(filesystem, FSCONFIG_SET_STRING, "size", "32m", 0) < 0 ||
        fsconfig(filesystem, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0) {
        return -1;
    }
    AUTO_CLOSE int tree =
        fsmount(filesystem, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
    if (tree < 0 || add_file(tree, &(struct overlay_file){.name = overlay->stamp}) < 0) {
        return -1;
    }
    for (size_t i = 0; i < overlay->count; i++) {
        if (add_file(tree, &overlay->files[i]) < 0) {
            return -1;
        }
    }
    struct mount_attr read_only = {.attr_set = overlay->addition ? 0 : MOUNT_ATTR_RDONLY};
    return mount_setattr(tree, "", AT_EMPTY_PATH, &read_only, sizeof read_only) < 0
               ? -1
               : fd_take(&tree);
}

static int cover(int folder, const char *name, const char *path) {
    AUTO_CLOSE int place = open_place(path);
    struct stat status;
    if (place < 0 || fstat(place, &status) < 0 || !S_ISREG(status.st_mode)) {
        return 0;
    }
    AUTO_CLOSE int tree = open_tree(folder, name, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    return tree < 0 ? -1 : attach(tree, place);
}

// Null where it is no small plain file. No mounted folder of the host's is touched.
static char *open_own(const char *path, int flags, int *fd) {
    struct open_how how = {.flags = (uint64_t)flags | O_RDWR | O_APPEND | O_NONBLOCK | O_CLOEXEC,
                           .mode = flags & O_CREAT ? 0644 : 0,
                           .resolve = RESOLVE_NO_XDEV};
    *fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
    struct stat status;
    if (*fd < 0 || fstat(*fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_size > LARGEST_EXTENDED) {
        return NULL;
    }
    char *contents = memory_zeroed((size_t)status.st_size + 1);
    if (read(*fd, contents, (size_t)status.st_size) < 0) {
        free(contents);
        return NULL;
    }
    return contents;
}

// A mount would keep the package manager from replacing the file. What cannot be added to is left:
// the sandbox may do as it likes with its own files.
static void extend(const char *path, int flags, const char *text) {
    AUTO_CLOSE int fd = -1;
    AUTO_FREE char *contents = open_own(path, flags, &fd);
    if (contents && !strstr(contents, text)) {
        dprintf(fd, "\n%s", text);
    }
}

static bool link_from(const char *folder, const char *path) {
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_XDEV};
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, AT_FDCWD, folder, &how, sizeof how);
    const char *stem = basename(path);
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s.pem", (int)strcspn(stem, "."), stem);
    return fd >= 0 && symlinkat(path, fd, name) == 0;
}

static void add_to_own_files(const struct overlay *overlay) {
    struct error ignored;
    file_make_directories(overlay->folder, 0755, &ignored);
    for (char **pair = overlay->created; pair[0] && pair[1]; pair += 2) {
        file_make_parents(pair[0], 0755, &ignored);
        extend(pair[0], O_CREAT, pair[1]);
        link_from(overlay->linked, pair[0]);
    }
    for (char **path = overlay->extended; *path; path++) {
        extend(*path, 0, overlay->addition);
    }
}

static void merge_own_file(const struct overlay *overlay, int tree) {
    for (char **path = overlay->extended; *path; path++) {
        AUTO_CLOSE int own = -1;
        AUTO_FREE char *contents = open_own(*path, 0, &own);
        if (contents) {
            AUTO_CLOSE int merged = openat(tree, overlay->merged, O_WRONLY | O_APPEND | O_CLOEXEC);
            dprintf(merged, "%s", contents);
            return;
        }
    }
}

int overlay_show(void *argument, struct error *error) {
    const struct overlay *overlay = argument;
    // The host's root has no id in the sandbox, and so could not own a file there.
    if (overlay->is_root) {
        syscall(SYS_setfsgid, 0);
        syscall(SYS_setfsuid, 0);
    }
    umask(0);
    if (overlay->addition) {
        add_to_own_files(overlay);
    }
    AUTO_CLOSE int place = open_place(overlay->folder);
    if (place >= 0 && faccessat(place, overlay->stamp, F_OK, AT_EACCESS) == 0) {
        return 0;
    }
    AUTO_CLOSE int tree = place < 0 ? -1 : make_tree(overlay);
    if (tree >= 0 && overlay->addition) {
        merge_own_file(overlay, tree);
    }
    if (tree < 0 || attach(tree, place) < 0) {
        return error_from_errno(error, "cannot mount %s in the sandbox", overlay->folder);
    }
    for (char **pair = overlay->covers; pair[0] && pair[1]; pair += 2) {
        if (cover(tree, pair[0], pair[1]) < 0) {
            return error_from_errno(error, "cannot mount over %s in the sandbox", pair[1]);
        }
    }
    return 0;
}
