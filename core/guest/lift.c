#include "guest/lift.h"

#include "base/cleanup.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/remove_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <linux/limits.h>
#include <mntent.h>
#include <search.h>
#include <stdio.h>
#include <sys/xattr.h>

// Copies grow in PARTIAL. Once that has become WHOLE, they may replace their originals.
#define STAGE ".moonbox-lifting"
#define PARTIAL STAGE "/partial"
#define WHOLE STAGE "/whole"

// A file with several names, and its first copy.
struct linked_file {
    dev_t device;
    ino_t inode;
    char copy[];
};

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

enum mounts { MOUNTS_NONE, MOUNTS_WITHIN, MOUNTS_HERE_OR_UNKNOWN };

static enum mounts mounts_at(const char *path) {
    FILE *table = setmntent("/proc/self/mounts", "re");
    enum mounts found = table ? MOUNTS_NONE : MOUNTS_HERE_OR_UNKNOWN;
    size_t size = strlen(path);
    for (struct mntent *mount; found != MOUNTS_HERE_OR_UNKNOWN && (mount = getmntent(table));) {
        const char *rest = strncmp(mount->mnt_dir, path, size) == 0 ? mount->mnt_dir + size : "?";
        found = !*rest ? MOUNTS_HERE_OR_UNKNOWN : *rest == '/' ? MOUNTS_WITHIN : found;
    }
    if (table) {
        endmntent(table);
    }
    return found;
}

static int copy_labels(const char *from, const char *to) {
    static char names[XATTR_LIST_MAX];
    static char value[XATTR_SIZE_MAX];
    ssize_t size = llistxattr(from, names, sizeof names);
    for (const char *name = names; name < names + size; name += strlen(name) + 1) {
        ssize_t length = lgetxattr(from, name, value, sizeof value);
        bool is_engines = strcmp(name, "security.selinux") == 0;
        if (!is_engines && (length < 0 || lsetxattr(to, name, value, (size_t)length, 0) < 0)) {
            return -1;
        }
    }
    return size < 0 && errno != ENOTSUP ? -1 : 0;
}

static int copy_attributes(const char *from, const struct stat *status, const char *to) {
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    bool failed = lchown(to, status->st_uid, status->st_gid) < 0 ||
                  (!S_ISLNK(status->st_mode) && chmod(to, status->st_mode & ALLPERMS) < 0) ||
                  copy_labels(from, to) < 0 ||
                  utimensat(AT_FDCWD, to, times, AT_SYMLINK_NOFOLLOW) < 0;
    return failed ? -1 : 0;
}

static int copy_contents(const char *from, const struct stat *status, const char *to) {
    if (S_ISLNK(status->st_mode)) {
        char target[PATH_MAX] = {0};
        return readlink(from, target, sizeof target - 1) < 0 ? -1 : symlink(target, to);
    }
    if (!S_ISREG(status->st_mode)) {
        return mknod(to, status->st_mode & S_IFMT, status->st_rdev);
    }
    AUTO_CLOSE int original = open(from, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return original < 0 || copy < 0 ? -1 : file_copy_rest(original, copy);
}

static int by_inode(const void *left, const void *right) {
    return memcmp(left, right, offsetof(struct linked_file, copy));
}

static int copy_file(const char *from, const struct stat *status, const char *to, void **linked) {
    if (status->st_nlink > 1) {
        struct linked_file *file = memory_zeroed(sizeof *file + strlen(to) + 1);
        file->device = status->st_dev;
        file->inode = status->st_ino;
        memcpy(file->copy, to, strlen(to) + 1);
        struct linked_file **first = tsearch(file, linked, by_inode);
        if (!first || *first != file) {
            free(file);
            return first ? link((*first)->copy, to) : -1;
        }
    }
    return copy_contents(from, status, to) < 0 ? -1 : copy_attributes(from, status, to);
}

static int copy_entry(const FTSENT *entry, void **linked) {
    char to[PATH_MAX];
    if (!join(to, PARTIAL, entry->fts_path)) {
        return -1;
    }
    switch (entry->fts_info) {
    case FTS_D: return mkdir(to, S_IRWXU);
    case FTS_DP: return copy_attributes(entry->fts_path, entry->fts_statp, to);
    case FTS_F:
    case FTS_SL:
    case FTS_DEFAULT: return copy_file(entry->fts_path, entry->fts_statp, to, linked);
    default: return -1;
    }
}

static bool copy_folder(const char *name, void **linked) {
    FTS *walk = fts_open((char *[]){(char *)name, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    const FTSENT *entry = NULL;
    while (walk && (entry = fts_read(walk)) && copy_entry(entry, linked) == 0) {
    }
    bool is_whole = walk && !entry && errno == 0;
    if (walk) {
        fts_close(walk);
    }
    return is_whole;
}

// A file beside the folders goes along only if it is another name of a file in them.
static void link_to_copies(const char *folder, struct buffer *entries, void *const *linked) {
    for (struct directory_entry entry = {0}; directory_next(entries, &entry);) {
        char path[PATH_MAX];
        struct stat status;
        if (lstat(entry.name, &status) < 0) {
            continue;
        }
        struct linked_file file = {.device = status.st_dev, .inode = status.st_ino};
        struct linked_file **first = tfind(&file, linked, by_inode);
        if (first && join(path, folder, entry.name) && mounts_at(path) == MOUNTS_NONE &&
            join(path, PARTIAL, entry.name)) {
            (void)!link((*first)->copy, path);
        }
    }
}

static int discard_copy(const char *name) {
    char copy[PATH_MAX];
    return join(copy, PARTIAL, name) ? remove_tree(copy, REMOVE_TREE_UNLIMITED, &(struct error){0})
                                     : -1;
}

// Nothing can replace a folder that is not empty, but overlayfs has its say first.
static bool is_in_image(const char *name) {
    return rename(name, STAGE) < 0 && errno == EXDEV;
}

// The stage stays for as long as it has the only whole copy of anything.
static int replace_originals(const char *folder, struct error *error) {
    AUTO_BUFFER struct buffer copies = {0};
    if (directory_read_at(AT_FDCWD, WHOLE, &copies) < 0 && errno != ENOENT) {
        return error_from_errno(error, "cannot list %s/%s", folder, WHOLE);
    }
    for (struct directory_entry entry = {0}; directory_next(&copies, &entry);) {
        char original[PATH_MAX];
        char copy[PATH_MAX];
        if (!join(original, folder, entry.name) || !join(copy, WHOLE, entry.name) ||
            mounts_at(original) != MOUNTS_NONE) {
            return error_set(error, 0, "cannot put %s back: start once without the mount there",
                             original);
        }
        if (remove_tree(original, REMOVE_TREE_UNLIMITED, error) < 0) {
            return -1;
        }
        if (rename(copy, original) < 0) {
            return error_from_errno(error, "cannot put %s back", original);
        }
    }
    return remove_tree(STAGE, REMOVE_TREE_UNLIMITED, error);
}

// Notes those that hold a mount, and so cannot be replaced whole.
static void stage_copies(const char *folder, struct buffer *mounted_in) {
    AUTO_BUFFER struct buffer entries = {0};
    if (directory_read_at(AT_FDCWD, ".", &entries) < 0 || buffer_size(&entries) == 0 ||
        mkdir(STAGE, S_IRWXU) < 0 || mkdir(PARTIAL, S_IRWXU) < 0) {
        return;
    }
    void *linked = NULL;
    bool has_copies = false;
    for (struct directory_entry entry = {0}; directory_next(&entries, &entry);) {
        char path[PATH_MAX];
        if (entry.type == DT_DIR && join(path, folder, entry.name) && is_in_image(entry.name)) {
            enum mounts mounts = mounts_at(path);
            if (mounts == MOUNTS_WITHIN) {
                directory_add(mounted_in, DT_DIR, entry.name);
            } else if (mounts == MOUNTS_NONE && copy_folder(entry.name, &linked)) {
                has_copies = true;
            } else if (discard_copy(entry.name) < 0) {
                has_copies = false;
                break;
            }
        }
    }
    if (linked) {
        link_to_copies(folder, &entries, &linked);
        tdestroy(linked, free);
    }
    AUTO_CLOSE int copies = has_copies ? open(PARTIAL, O_RDONLY | O_CLOEXEC) : -1;
    if (copies >= 0 && syncfs(copies) == 0) {
        rename(PARTIAL, WHOLE);
    }
}

static int lift_here(const char *folder, struct buffer *mounted_in, struct error *error) {
    struct stat stage;
    if (lstat(STAGE, &stage) == 0 && (!S_ISDIR(stage.st_mode) || stage.st_uid != geteuid())) {
        return 0; // the sandbox's user has made it
    }
    if (replace_originals(folder, error) < 0) { // of a call that was cut short
        return -1;
    }
    stage_copies(folder, mounted_in);
    return replace_originals(folder, error);
}

// A container that was saved after a cut has the stage itself in its image.
static int lift_stage(const char *folder, struct error *error) {
    char stage[PATH_MAX];
    struct stat status;
    bool has_copies = join(stage, folder, WHOLE) && lstat(stage, &status) == 0;
    return has_copies && join(stage, folder, STAGE) ? lift_folders(stage, error) : 0;
}

int lift_folders(const char *path, struct error *error) {
    AUTO_BUFFER struct buffer mounted_in = {0};
    struct stat before;
    if (lstat(path, &before) < 0 || !S_ISDIR(before.st_mode) ||
        mounts_at(path) == MOUNTS_HERE_OR_UNKNOWN) {
        return 0;
    }
    if (lift_stage(path, error) < 0) {
        return -1;
    }
    if (chdir(path) < 0) {
        return 0;
    }
    int result = lift_here(path, &mounted_in, error);
    utimensat(AT_FDCWD, ".", (struct timespec[]){before.st_atim, before.st_mtim}, 0);
    (void)!chdir("/");
    for (struct directory_entry entry = {0}; result == 0 && directory_next(&mounted_in, &entry);) {
        char inner[PATH_MAX];
        result = join(inner, path, entry.name) ? lift_folders(inner, error) : 0;
    }
    return result;
}
