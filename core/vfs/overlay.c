// The driver of an overlay mount.
#include "base/cleanup.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/memory.h"
#include "vfs/folder.h"
#include "vfs/layers.h"
#include "vfs/resolve.h"

#include <dirent.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

static int by_text(const void *left, const void *right) {
    return strcmp(left, right);
}

static void leave_alone(void *name) {
    (void)name;
}

static int list_place(struct place place, struct buffer *entries) {
    const struct overlay *overlay = place.mount->state;
    struct stat status;
    enum layer layer = layers_find(overlay, place.name, &status);
    if (layer != LAYER_UPPER) {
        return layer == LAYER_LOWER ? folder_list(overlay->lower, place.name, entries) : -1;
    }
    AUTO_CLOSE int upper =
        folder_open(overlay->upper, place.name, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
    AUTO_BUFFER struct buffer above = {0};
    AUTO_BUFFER struct buffer below = {0};
    if (upper < 0 || directory_read(upper, &above) < 0) {
        return -1;
    }
    void *covered = NULL;
    for (struct directory_entry entry = {0}; directory_next(&above, &entry);) {
        tsearch(entry.name, &covered, by_text);
        if (entry.type != DT_LNK || !layers_is_deletion(upper, entry.name)) {
            directory_add(entries, entry.type, entry.name);
        }
    }
    folder_list(overlay->lower, place.name, &below);
    for (struct directory_entry entry = {0}; directory_next(&below, &entry);) {
        if (!tfind(entry.name, &covered, by_text)) {
            directory_add(entries, entry.type, entry.name);
        }
    }
    tdestroy(covered, leave_alone);
    return 0;
}

static int open_anew(const struct overlay *overlay, const char *name, int flags, mode_t mode) {
    char draft[FILE_TEMPORARY_NAME_SIZE];
    AUTO_CLOSE int fd = folder_open(overlay->work, file_temporary_name(draft), flags, mode);
    return fd < 0 || layers_publish(overlay, draft, name) < 0 ? -1 : fd_take(&fd);
}

static int open_place(struct place place, int flags, mode_t mode) {
    const struct overlay *overlay = place.mount->state;
    struct stat status;
    enum layer layer = layers_find(overlay, place.name, &status);
    if (layer < LAYER_LOWER && (errno != ENOENT || !(flags & O_CREAT))) {
        return -1;
    }
    if (layer == LAYER_DELETED) {
        return open_anew(overlay, place.name, flags, mode);
    }
    if (layer == LAYER_LOWER) {
        bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC);
        if (flags & O_EXCL) {
            return fail_with(EEXIST);
        }
        if (!writes) {
            return folder_open_plain(overlay->lower, place.name, flags & ~O_CREAT, 0);
        }
        if (!S_ISREG(status.st_mode) || !(status.st_mode & S_IWUSR)) {
            return fail_with(S_ISLNK(status.st_mode)   ? ELOOP
                             : S_ISDIR(status.st_mode) ? EISDIR
                                                       : EACCES);
        }
        if (layers_raise(overlay, place.name, !(flags & O_TRUNC)) < 0) {
            return -1;
        }
    } else if (layer == LAYER_NONE && layers_raise_parents(overlay, place.name) < 0) {
        return -1;
    }
    return folder_open(overlay->upper, place.name, flags, mode);
}

static int stat_place(struct place place, struct stat *status) {
    const struct overlay *overlay = place.mount->state;
    enum layer layer = layers_find(overlay, place.name, status);
    // A folder keeps its identity when it is copied up, as programs that walk trees expect.
    struct stat below;
    if (layer == LAYER_UPPER && S_ISDIR(status->st_mode) &&
        layers_has_below(overlay, place.name, &below) && S_ISDIR(below.st_mode)) {
        status->st_dev = below.st_dev;
        status->st_ino = below.st_ino;
    }
    return layer >= LAYER_LOWER ? 0 : -1;
}

static ssize_t read_link_place(struct place place, char *target, size_t size) {
    const struct overlay *overlay = place.mount->state;
    struct stat status;
    enum layer layer = layers_find(overlay, place.name, &status);
    int root = layer == LAYER_UPPER ? overlay->upper : overlay->lower;
    return layer >= LAYER_LOWER ? folder_read_link(root, place.name, target, size) : -1;
}

static int make(const struct overlay *overlay, const char *name, const struct change *change) {
    struct stat status;
    enum layer layer = layers_find(overlay, name, &status);
    if (layer >= LAYER_LOWER || errno != ENOENT) {
        return layer >= LAYER_LOWER ? fail_with(EEXIST) : -1;
    }
    if (layer == LAYER_NONE) {
        return layers_raise_parents(overlay, name) < 0
                   ? -1
                   : folder_change(overlay->upper, name, change);
    }
    char draft[FILE_TEMPORARY_NAME_SIZE];
    if (folder_change(overlay->work, file_temporary_name(draft), change) < 0 ||
        (change->kind == CHANGE_MAKE_DIRECTORY &&
         layers_hide_old_entries(overlay, name, draft) < 0)) {
        layers_discard(overlay, draft);
        return -1;
    }
    return layers_publish(overlay, draft, name);
}

static int check_removal(struct place place, const struct stat *status, bool of_directory) {
    if (S_ISDIR(status->st_mode) != of_directory) {
        return fail_with(of_directory ? ENOTDIR : EISDIR);
    }
    AUTO_BUFFER struct buffer entries = {0};
    if (of_directory && list_place(place, &entries) < 0) {
        return -1;
    }
    return buffer_size(&entries) > 0 ? fail_with(ENOTEMPTY) : 0;
}

static int change_place(struct place place, const struct change *change) {
    const struct overlay *overlay = place.mount->state;
    if (change->kind <= CHANGE_MAKE_PIPE) {
        bool is_reserved = change->target && strcmp(change->target, FILE_DELETION_TARGET) == 0;
        return is_reserved ? fail_with(EPERM) : make(overlay, place.name, change);
    }
    struct stat status;
    if (layers_find(overlay, place.name, &status) < LAYER_LOWER) {
        return -1;
    }
    if (change->kind == CHANGE_MODE && S_ISLNK(status.st_mode)) {
        return fail_with(ELOOP);
    }
    if (change->kind == CHANGE_MODE || change->kind == CHANGE_TIMES) {
        return layers_raise(overlay, place.name, true) < 0
                   ? -1
                   : folder_change(overlay->upper, place.name, change);
    }
    if (check_removal(place, &status, change->kind == CHANGE_REMOVE_DIRECTORY) < 0) {
        return -1;
    }
    if (layers_has_below(overlay, place.name, &status)) {
        return layers_mark_deleted(overlay, place.name);
    }
    // It may still hold deletions, where the host has since removed its own folder.
    int result = folder_change(overlay->upper, place.name, change);
    return result < 0 && errno == ENOTEMPTY &&
                   check_removal(place, &(struct stat){.st_mode = S_IFDIR}, true) == 0
               ? layers_drop(overlay, place.name)
               : result;
}

// As in the kernel's overlay, a folder that the lower layer has must be copied.
static int rename_place(struct place from, struct place to) {
    const struct overlay *overlay = from.mount->state;
    struct stat moved;
    struct stat replaced;
    struct stat below;
    if (layers_find(overlay, from.name, &moved) < LAYER_LOWER) {
        return -1;
    }
    enum layer at_target = layers_find(overlay, to.name, &replaced);
    if (at_target < LAYER_LOWER && errno != ENOENT) {
        return -1;
    }
    if (at_target >= LAYER_LOWER && moved.st_dev == replaced.st_dev &&
        moved.st_ino == replaced.st_ino) {
        return 0;
    }
    bool is_folder = S_ISDIR(moved.st_mode);
    if (at_target >= LAYER_LOWER && check_removal(to, &replaced, is_folder) < 0) {
        return -1;
    }
    bool leaves_gap = layers_has_below(overlay, from.name, &below);
    if (is_folder && leaves_gap) {
        return fail_with(EXDEV);
    }
    if (layers_raise_parents(overlay, to.name) < 0) {
        return -1;
    }
    if (is_folder) {
        return layers_move_folder(overlay, from.name, to.name);
    }
    if (layers_raise(overlay, from.name, true) < 0 ||
        folder_rename(overlay->upper, from.name, overlay->upper, to.name, 0) < 0) {
        return -1;
    }
    return leaves_gap ? layers_mark_deleted(overlay, from.name) : 0;
}

static int link_place(struct place from, struct place to) {
    const struct overlay *overlay = from.mount->state;
    struct stat status;
    enum layer at_target = layers_find(overlay, to.name, &status);
    if (at_target >= LAYER_LOWER || errno != ENOENT) {
        return at_target >= LAYER_LOWER ? fail_with(EEXIST) : -1;
    }
    char draft[FILE_TEMPORARY_NAME_SIZE];
    return layers_raise_parents(overlay, to.name) < 0 ||
                   layers_raise(overlay, from.name, true) < 0 ||
                   folder_link(overlay->upper, from.name, overlay->work,
                               file_temporary_name(draft)) < 0
               ? -1
               : layers_publish(overlay, draft, to.name);
}

int vfs_mount_overlay(struct mount mount, const char *source, const char *store) {
    static const struct driver driver = {
        .open = open_place,
        .stat = stat_place,
        .list = list_place,
        .read_link = read_link_place,
        .change = change_place,
        .rename = rename_place,
        .link = link_place,
    };
    struct stat status;
    AUTO_CLOSE int folder = folder_open_root(store, &mount, &status);
    struct overlay overlay = {
        .upper = vfs_keep(folder_open(folder, "upper", O_PATH | O_CLOEXEC, 0)),
        .work = vfs_keep(folder_open(folder, "work", O_PATH | O_CLOEXEC, 0)),
        .lower = folder_open_root(source, &mount, &status),
    };
    if (overlay.upper < 0 || overlay.work < 0 || overlay.lower < 0) {
        return -1;
    }
    mount.driver = &driver;
    mount.state = memcpy(memory_zeroed(sizeof overlay), &overlay, sizeof overlay);
    vfs_mount(mount);
    return 0;
}
