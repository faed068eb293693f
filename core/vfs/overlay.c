// A host folder with the sandbox's changes laid over it.
//
// The upper folder has whole copies of what was changed, and a link to FILE_DELETION_TARGET for
// what was deleted. A folder that was deleted and made again holds such a link for each old entry.
// Every step is prepared in the work folder and ends in one rename, so a kill tears nothing.
#include "base/cleanup.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/memory.h"
#include "vfs/folder.h"
#include "vfs/resolve.h"

#include <dirent.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>

enum { COPY_STEP = 16 << 20 };

struct overlay {
    int lower;
    int upper;
    int work;
};

enum layer { LAYER_NONE, LAYER_DELETED, LAYER_LOWER, LAYER_UPPER };

static const struct change deletion = {CHANGE_MAKE_LINK, .target = FILE_DELETION_TARGET};

static bool is_deletion(int root, const char *name) {
    char target[sizeof FILE_DELETION_TARGET];
    ssize_t size = folder_read_link(root, name, target, sizeof target);
    return size == sizeof target - 1 && memcmp(target, FILE_DELETION_TARGET, (size_t)size) == 0;
}

static const char *parent_of(const char *name, char parent[PATH_MAX]) {
    const char *slash = strrchr(name, '/');
    snprintf(parent, PATH_MAX, "%.*s", slash ? (int)(slash - name) : 1, slash ? name : ".");
    return parent;
}

// Sets errno unless it is found.
static enum layer find(const struct overlay *overlay, const char *name, struct stat *status) {
    if (folder_stat(overlay->upper, name, status) == 0) {
        bool is_gone = S_ISLNK(status->st_mode) && is_deletion(overlay->upper, name);
        errno = ENOENT;
        return is_gone ? LAYER_DELETED : LAYER_UPPER;
    }
    if (errno != ENOENT) {
        return LAYER_NONE;
    }
    if (folder_stat(overlay->lower, name, status) == 0) {
        return LAYER_LOWER;
    }
    // What is in the way below may have been replaced with a folder.
    int cause = errno;
    char parent[PATH_MAX];
    bool is_covered = cause != ENOENT && cause != EACCES &&
                      folder_stat(overlay->upper, parent_of(name, parent), status) == 0;
    errno = is_covered ? ENOENT : cause;
    return LAYER_NONE;
}

static bool is_below(const struct overlay *overlay, const char *name, struct stat *status) {
    return folder_stat(overlay->lower, name, status) == 0;
}

// A draft that is a folder holds only deletions. Keeps errno.
static void discard(const struct overlay *overlay, const char *draft) {
    int saved = errno;
    if (unlinkat(overlay->work, draft, 0) < 0 && errno == EISDIR) {
        folder_change(overlay->work, draft, &(struct change){CHANGE_MODE, .mode = S_IRWXU});
        AUTO_CLOSE int fd = folder_open(overlay->work, draft, O_RDONLY | O_CLOEXEC, 0);
        AUTO_BUFFER struct buffer entries = {0};
        directory_read(fd, &entries);
        for (struct directory_entry entry = {0}; directory_next(&entries, &entry);) {
            unlinkat(fd, entry.name, 0);
        }
        unlinkat(overlay->work, draft, AT_REMOVEDIR);
    }
    errno = saved;
}

static int copy_file(const struct overlay *overlay, const char *name, const char *draft,
                     bool with_contents) {
    AUTO_CLOSE int copy =
        folder_open(overlay->work, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRWXU);
    if (copy < 0 || !with_contents) {
        return copy < 0 ? -1 : 0;
    }
    AUTO_CLOSE int original = folder_open_plain(overlay->lower, name, O_RDONLY | O_CLOEXEC, 0);
    ssize_t count = original < 0 ? -1 : 1;
    while (count > 0) {
        count = sendfile(copy, original, NULL, COPY_STEP);
    }
    return (int)count;
}

static int draft_copy(const struct overlay *overlay, const char *name, const struct stat *status,
                      const char *draft, bool with_contents) {
    if (S_ISLNK(status->st_mode)) {
        char target[PATH_MAX + 1] = "";
        return folder_read_link(overlay->lower, name, target, PATH_MAX) < 0
                   ? -1
                   : symlinkat(target, overlay->work, draft);
    }
    bool is_folder = S_ISDIR(status->st_mode);
    if ((is_folder ? mkdirat(overlay->work, draft, S_IRWXU)
                   : copy_file(overlay, name, draft, with_contents)) < 0) {
        return -1;
    }
    // A folder must stay writable, or nothing could be copied into it.
    mode_t mode = (status->st_mode & ACCESSPERMS) | (is_folder ? S_IRWXU : 0);
    struct change times = {CHANGE_TIMES,
                           .times = (struct timespec[]){status->st_atim, status->st_mtim}};
    return folder_change(overlay->work, draft, &(struct change){CHANGE_MODE, .mode = mode}) < 0
               ? -1
               : folder_change(overlay->work, draft, &times);
}

// Its parent must be in the upper folder.
static int raise_one(const struct overlay *overlay, const char *name, bool with_contents) {
    struct stat status;
    enum layer layer = find(overlay, name, &status);
    if (layer != LAYER_LOWER) {
        return layer == LAYER_UPPER ? 0 : -1;
    }
    char draft[FILE_TEMPORARY_NAME_SIZE];
    int result = draft_copy(overlay, name, &status, file_temporary_name(draft), with_contents);
    if (result == 0 &&
        folder_rename(overlay->work, draft, overlay->upper, name, RENAME_NOREPLACE) == 0) {
        return 0;
    }
    discard(overlay, draft);
    return errno == EEXIST ? 0 : -1; // another process was first
}

static int raise_parents(const struct overlay *overlay, const char *name) {
    char path[PATH_MAX];
    struct stat status;
    if (folder_stat(overlay->upper, parent_of(name, path), &status) == 0) {
        return 0;
    }
    stpcpy(path, name);
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (raise_one(overlay, path, true) < 0) {
            return -1;
        }
        *slash = '/';
    }
    return 0;
}

static int raise_entry(const struct overlay *overlay, const char *name, bool with_contents) {
    return raise_parents(overlay, name) < 0 ? -1 : raise_one(overlay, name, with_contents);
}

// Puts a draft in the place of what the upper folder has, if anything.
static int publish(const struct overlay *overlay, const char *draft, const char *name) {
    int result = folder_rename(overlay->work, draft, overlay->upper, name, RENAME_NOREPLACE);
    if (result < 0 && errno == EEXIST) {
        result = folder_rename(overlay->work, draft, overlay->upper, name, RENAME_EXCHANGE);
    }
    discard(overlay, draft);
    return result;
}

static int by_text(const void *left, const void *right) {
    return strcmp(left, right);
}

static void leave_alone(void *name) {
    (void)name;
}

static int list_place(struct place place, struct buffer *entries) {
    const struct overlay *overlay = place.mount->state;
    struct stat status;
    enum layer layer = find(overlay, place.name, &status);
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
        if (entry.type != DT_LNK || !is_deletion(upper, entry.name)) {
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
    return fd < 0 || publish(overlay, draft, name) < 0 ? -1 : fd_take(&fd);
}

static int open_place(struct place place, int flags, mode_t mode) {
    const struct overlay *overlay = place.mount->state;
    struct stat status;
    enum layer layer = find(overlay, place.name, &status);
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
        if (raise_entry(overlay, place.name, !(flags & O_TRUNC)) < 0) {
            return -1;
        }
    } else if (layer == LAYER_NONE && raise_parents(overlay, place.name) < 0) {
        return -1;
    }
    return folder_open(overlay->upper, place.name, flags, mode);
}

static int stat_place(struct place place, struct stat *status) {
    const struct overlay *overlay = place.mount->state;
    enum layer layer = find(overlay, place.name, status);
    // A folder keeps its identity when it is copied up, as programs that walk trees expect.
    struct stat below;
    if (layer == LAYER_UPPER && S_ISDIR(status->st_mode) && is_below(overlay, place.name, &below) &&
        S_ISDIR(below.st_mode)) {
        status->st_dev = below.st_dev;
        status->st_ino = below.st_ino;
    }
    return layer >= LAYER_LOWER ? 0 : -1;
}

static ssize_t read_link_place(struct place place, char *target, size_t size) {
    const struct overlay *overlay = place.mount->state;
    struct stat status;
    enum layer layer = find(overlay, place.name, &status);
    int root = layer == LAYER_UPPER ? overlay->upper : overlay->lower;
    return layer >= LAYER_LOWER ? folder_read_link(root, place.name, target, size) : -1;
}

static int delete_old_entries(const struct overlay *overlay, const char *name, const char *draft) {
    AUTO_BUFFER struct buffer entries = {0};
    folder_list(overlay->lower, name, &entries);
    AUTO_CLOSE int fd = folder_open(overlay->work, draft, O_PATH | O_CLOEXEC, 0);
    for (struct directory_entry entry = {0}; directory_next(&entries, &entry);) {
        if (folder_change(fd, entry.name, &deletion) < 0) {
            return -1;
        }
    }
    return 0;
}

static int make(const struct overlay *overlay, const char *name, const struct change *change) {
    struct stat status;
    enum layer layer = find(overlay, name, &status);
    if (layer >= LAYER_LOWER || errno != ENOENT) {
        return layer >= LAYER_LOWER ? fail_with(EEXIST) : -1;
    }
    if (layer == LAYER_NONE) {
        return raise_parents(overlay, name) < 0 ? -1 : folder_change(overlay->upper, name, change);
    }
    char draft[FILE_TEMPORARY_NAME_SIZE];
    if (folder_change(overlay->work, file_temporary_name(draft), change) < 0 ||
        (change->kind == CHANGE_MAKE_DIRECTORY && delete_old_entries(overlay, name, draft) < 0)) {
        discard(overlay, draft);
        return -1;
    }
    return publish(overlay, draft, name);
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

static int mark_deleted(const struct overlay *overlay, const char *name) {
    char draft[FILE_TEMPORARY_NAME_SIZE];
    return raise_parents(overlay, name) < 0 ||
                   folder_change(overlay->work, file_temporary_name(draft), &deletion) < 0
               ? -1
               : publish(overlay, draft, name);
}

static int change_place(struct place place, const struct change *change) {
    const struct overlay *overlay = place.mount->state;
    if (change->kind <= CHANGE_MAKE_PIPE) {
        bool is_reserved = change->target && strcmp(change->target, FILE_DELETION_TARGET) == 0;
        return is_reserved ? fail_with(EPERM) : make(overlay, place.name, change);
    }
    struct stat status;
    if (find(overlay, place.name, &status) < LAYER_LOWER) {
        return -1;
    }
    if (change->kind == CHANGE_MODE && S_ISLNK(status.st_mode)) {
        return fail_with(ELOOP);
    }
    if (change->kind == CHANGE_MODE || change->kind == CHANGE_TIMES) {
        return raise_entry(overlay, place.name, true) < 0
                   ? -1
                   : folder_change(overlay->upper, place.name, change);
    }
    if (check_removal(place, &status, change->kind == CHANGE_REMOVE_DIRECTORY) < 0) {
        return -1;
    }
    return is_below(overlay, place.name, &status)
               ? mark_deleted(overlay, place.name)
               : folder_change(overlay->upper, place.name, change);
}

// As in the kernel's overlay, a folder that the lower layer has at either name must be copied.
static int rename_place(struct place from, struct place to) {
    const struct overlay *overlay = from.mount->state;
    struct stat moved;
    struct stat replaced;
    struct stat below;
    if (find(overlay, from.name, &moved) < LAYER_LOWER) {
        return -1;
    }
    enum layer at_target = find(overlay, to.name, &replaced);
    if (strcmp(from.name, to.name) == 0 || (at_target < LAYER_LOWER && errno != ENOENT)) {
        return at_target < LAYER_LOWER ? -1 : 0;
    }
    bool is_folder = S_ISDIR(moved.st_mode);
    if (at_target >= LAYER_LOWER && check_removal(to, &replaced, is_folder) < 0) {
        return -1;
    }
    bool leaves_gap = is_below(overlay, from.name, &below);
    if (is_folder && (leaves_gap || is_below(overlay, to.name, &below))) {
        return fail_with(EXDEV);
    }
    if (raise_parents(overlay, to.name) < 0 || raise_entry(overlay, from.name, true) < 0 ||
        folder_rename(overlay->upper, from.name, overlay->upper, to.name, 0) < 0) {
        return -1;
    }
    return leaves_gap ? mark_deleted(overlay, from.name) : 0;
}

static int link_place(struct place from, struct place to) {
    const struct overlay *overlay = from.mount->state;
    struct stat status;
    enum layer at_target = find(overlay, to.name, &status);
    if (at_target >= LAYER_LOWER || errno != ENOENT) {
        return at_target >= LAYER_LOWER ? fail_with(EEXIST) : -1;
    }
    char draft[FILE_TEMPORARY_NAME_SIZE];
    return raise_parents(overlay, to.name) < 0 || raise_entry(overlay, from.name, true) < 0 ||
                   folder_link(overlay->upper, from.name, overlay->work,
                               file_temporary_name(draft)) < 0
               ? -1
               : publish(overlay, draft, to.name);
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
