#include "vfs/layers.h"

#include "base/cleanup.h"
#include "base/directory.h"
#include "base/file.h"
#include "vfs/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

static const struct change deletion = {CHANGE_MAKE_LINK, .target = FILE_DELETION_TARGET};

bool layers_is_deletion(int root, const char *name) {
    char target[sizeof FILE_DELETION_TARGET];
    ssize_t size = folder_read_link(root, name, target, sizeof target);
    return size == sizeof target - 1 && memcmp(target, FILE_DELETION_TARGET, (size_t)size) == 0;
}

static const char *parent_of(const char *name, char parent[PATH_MAX]) {
    const char *slash = strrchr(name, '/');
    snprintf(parent, PATH_MAX, "%.*s", slash ? (int)(slash - name) : 1, slash ? name : ".");
    return parent;
}

// The file or link that is in the way of a name below may have been replaced with a folder.
static bool is_obstacle_covered(const struct overlay *overlay, const char *name) {
    char path[PATH_MAX];
    struct stat status;
    stpcpy(path, name);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (folder_stat(overlay->lower, path, &status) == 0) {
            return folder_stat(overlay->upper, path, &status) == 0;
        }
    }
    return false;
}

enum layer layers_find(const struct overlay *overlay, const char *name, struct stat *status) {
    if (folder_stat(overlay->upper, name, status) == 0) {
        bool is_gone = S_ISLNK(status->st_mode) && layers_is_deletion(overlay->upper, name);
        errno = ENOENT;
        return is_gone ? LAYER_DELETED : LAYER_UPPER;
    }
    if (errno != ENOENT) {
        return LAYER_NONE;
    }
    if (folder_stat(overlay->lower, name, status) == 0) {
        return LAYER_LOWER;
    }
    int cause = errno;
    errno =
        (cause == ELOOP || cause == ENOTDIR) && is_obstacle_covered(overlay, name) ? ENOENT : cause;
    return LAYER_NONE;
}

bool layers_has_below(const struct overlay *overlay, const char *name, struct stat *status) {
    return folder_stat(overlay->lower, name, status) == 0;
}

void layers_discard(const struct overlay *overlay, const char *draft) {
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
    return original < 0 ? -1 : file_copy_rest(original, copy);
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
    enum layer layer = layers_find(overlay, name, &status);
    if (layer != LAYER_LOWER) {
        return layer == LAYER_UPPER ? 0 : -1;
    }
    char draft[FILE_TEMPORARY_NAME_SIZE];
    int result = draft_copy(overlay, name, &status, file_temporary_name(draft), with_contents);
    if (result == 0 &&
        folder_rename(overlay->work, draft, overlay->upper, name, RENAME_NOREPLACE) == 0) {
        return 0;
    }
    layers_discard(overlay, draft);
    return errno == EEXIST ? 0 : -1; // another process was first
}

int layers_raise_parents(const struct overlay *overlay, const char *name) {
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

int layers_raise(const struct overlay *overlay, const char *name, bool with_contents) {
    return layers_raise_parents(overlay, name) < 0 ? -1 : raise_one(overlay, name, with_contents);
}

int layers_publish(const struct overlay *overlay, const char *draft, const char *name) {
    int result = folder_rename(overlay->work, draft, overlay->upper, name, RENAME_NOREPLACE);
    if (result < 0 && errno == EEXIST) {
        result = folder_rename(overlay->work, draft, overlay->upper, name, RENAME_EXCHANGE);
    }
    layers_discard(overlay, draft);
    return result;
}

// Marks as deleted in one folder all that only the other has, at any depth.
static int hide_entries(int lower_root, const char *lower_name, int root, const char *name) {
    AUTO_CLOSE int lower =
        folder_open(lower_root, lower_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
    AUTO_CLOSE int fd =
        lower < 0 ? -1 : folder_open(root, name, O_PATH | O_DIRECTORY | O_CLOEXEC, 0);
    AUTO_BUFFER struct buffer entries = {0};
    if (fd < 0 || directory_read(lower, &entries) < 0) {
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EACCES ? 0 : -1;
    }
    for (struct directory_entry entry = {0}; directory_next(&entries, &entry);) {
        if (folder_change(fd, entry.name, &deletion) < 0 &&
            (errno != EEXIST || hide_entries(lower, entry.name, fd, entry.name) < 0)) {
            return -1;
        }
    }
    return 0;
}

int layers_hide_old_entries(const struct overlay *overlay, const char *name, const char *draft) {
    return hide_entries(overlay->lower, name, overlay->work, draft);
}

int layers_drop(const struct overlay *overlay, const char *name) {
    char draft[FILE_TEMPORARY_NAME_SIZE];
    int result = folder_rename(overlay->upper, name, overlay->work, file_temporary_name(draft), 0);
    layers_discard(overlay, draft);
    return result;
}

int layers_move_folder(const struct overlay *overlay, const char *from, const char *to) {
    if (hide_entries(overlay->lower, to, overlay->upper, from) < 0) {
        return -1;
    }
    if (folder_rename(overlay->upper, from, overlay->upper, to, RENAME_NOREPLACE) == 0) {
        return 0;
    }
    return errno != EEXIST ||
                   folder_rename(overlay->upper, from, overlay->upper, to, RENAME_EXCHANGE) < 0
               ? -1
               : layers_drop(overlay, from);
}

int layers_mark_deleted(const struct overlay *overlay, const char *name) {
    char draft[FILE_TEMPORARY_NAME_SIZE];
    return layers_raise_parents(overlay, name) < 0 ||
                   folder_change(overlay->work, file_temporary_name(draft), &deletion) < 0
               ? -1
               : layers_publish(overlay, draft, name);
}
