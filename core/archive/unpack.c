#include "archive/unpack.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/remove_tree.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

enum { MOST_ENTRIES = 5000000, RANGE_SIZE = 65536, NOBODY = 65534, PLAIN_FOLDER = 0755 };

struct writer {
    struct unpacking *how;
    struct tar *tar;
    struct error *error;
    int root;
    int parent; // the folder of the last entry, which the next one tends to share
    char parent_path[PATH_MAX];
    struct buffer folder_times; // each is a timespec, a path and a NUL
};

static int open_folder(int root, const char *path) {
    struct open_how how = {.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd;
    do { // the kernel gives up on ".." in a link when anything on the machine is renamed meanwhile
        fd = (int)syscall(SYS_openat2, root, path[0] ? path : ".", &how, sizeof how);
    } while (fd < 0 && errno == EAGAIN);
    return fd;
}

static uid_t translate(const struct id_translation *ids, int64_t id) {
    id = id >= 0 && id < RANGE_SIZE ? id : NOBODY;
    return (uid_t)(id == ids->special ? ids->own : ids->start + id);
}

static int set_owner(const struct unpacking *how, int parent, const char *name, int64_t uid,
                     int64_t gid) {
    return how->users.start < 0
               ? 0
               : fchownat(parent, name, translate(&how->users, uid), translate(&how->groups, gid),
                          AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

static int make_opaque(int folder) {
    return fsetxattr(folder, "user.overlay.opaque", "y", 1, 0);
}

static int remove_at(int parent, const char *name) {
    char path[PATH_MAX + 32];
    struct error ignored;
    snprintf(path, sizeof path, "/proc/self/fd/%d/%s", parent, name);
    return remove_tree(path, REMOVE_TREE_UNLIMITED, &ignored);
}

// Keeps a folder that is there. One that takes the place of a whiteout hides what that did.
static int make_folder(int parent, const char *name) {
    struct stat old = {0};
    if (mkdirat(parent, name, PLAIN_FOLDER) < 0 &&
        (errno != EEXIST || fstatat(parent, name, &old, AT_SYMLINK_NOFOLLOW) < 0 ||
         (!S_ISDIR(old.st_mode) &&
          (unlinkat(parent, name, 0) < 0 || mkdirat(parent, name, PLAIN_FOLDER) < 0)))) {
        return -1;
    }
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 || (S_ISCHR(old.st_mode) && make_opaque(fd) < 0) ? -1 : fd_take(&fd);
}

static bool is_absent_or_whiteout(int parent, const char *name) {
    struct stat status;
    return fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || S_ISCHR(status.st_mode);
}

// An archive need not list the folders that its files are in.
static int open_or_make_folder(const struct writer *writer, char *path) {
    int fd = open_folder(writer->root, path);
    if (fd >= 0 || (errno != ENOENT && errno != ENOTDIR)) {
        return fd;
    }
    char *slash = strrchr(path, '/');
    if (!slash) {
        return -1;
    }
    const char *name = slash + 1;
    *slash = '\0';
    AUTO_CLOSE int parent = open_or_make_folder(writer, path);
    *slash = '/';
    if (parent < 0 || !is_absent_or_whiteout(parent, name)) {
        errno = parent < 0 ? errno : ENOTDIR;
        return -1;
    }
    AUTO_CLOSE int made = make_folder(parent, name);
    return made < 0 || set_owner(writer->how, made, "", 0, 0) < 0 || fchmod(made, PLAIN_FOLDER) < 0
               ? -1
               : fd_take(&made);
}

// Splits an entry's name into a folder, "" or "/a/b", and the name in it. Gives NULL for a name
// with "..", and "" for the root.
static const char *split_path(const char *path, char folder[PATH_MAX + 1]) {
    size_t size = 1;
    size_t last = 1;
    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if ((length == 2 && strncmp(part, "..", 2) == 0) || size + length >= PATH_MAX) {
            return NULL;
        }
        if (length > 1 || (length == 1 && part[0] != '.')) {
            folder[size - 1] = '/';
            memcpy(folder + size, part, length);
            last = size;
            size += length + 1;
        }
        part += length;
    }
    folder[size - 1] = folder[last - 1] = '\0';
    return size == 1 ? "" : folder + last;
}

static int enter_parent(struct writer *writer, char *folder) {
    if (writer->parent < 0 || strcmp(folder, writer->parent_path) != 0) {
        fd_close(&writer->parent);
        writer->parent = open_or_make_folder(writer, folder);
        memcpy(writer->parent_path, folder, strlen(folder) + 1);
    }
    return writer->parent;
}

// A whiteout concerns lower layers only, so what this layer has under that name stays.
static int write_whiteout(struct writer *writer, const char *name) {
    if (strcmp(name, OPAQUE_WHITEOUT) == 0) {
        writer->how->hides_all |= writer->parent_path[0] == '\0';
        return make_opaque(writer->parent);
    }
    const char *hidden = name + strlen(WHITEOUT);
    if (strspn(hidden, ".") == strlen(hidden) && strlen(hidden) <= 2) {
        errno = EINVAL;
        return -1;
    }
    if (mknodat(writer->parent, hidden, S_IFCHR, 0) == 0) {
        return set_owner(writer->how, writer->parent, hidden, 0, 0);
    }
    if (errno != EEXIST) {
        return -1;
    }
    AUTO_CLOSE int own =
        openat(writer->parent, hidden, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return own < 0 ? 0 : make_opaque(own);
}

static int make_hard_link(const struct writer *writer, const char *target, const char *name) {
    char folder[PATH_MAX + 1];
    const char *target_name = split_path(target, folder);
    errno = EINVAL;
    AUTO_CLOSE int from = target_name ? open_folder(writer->root, folder) : -1;
    return from < 0 ? -1 : linkat(from, target_name, writer->parent, name, 0);
}

// Gives a descriptor for a regular file, and 0 for anything else.
static int create(const struct writer *writer, struct archive_entry *entry, const char *name) {
    if (archive_entry_hardlink(entry)) {
        return make_hard_link(writer, archive_entry_hardlink(entry), name);
    }
    const char *target = archive_entry_symlink(entry);
    switch (archive_entry_filetype(entry)) {
    case AE_IFLNK: return symlinkat(target ? target : "", writer->parent, name);
    case AE_IFIFO: return mkfifoat(writer->parent, name, 0);
    default: return openat(writer->parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    }
}

static struct timespec time_of(struct archive_entry *entry) {
    long fraction = archive_entry_mtime_nsec(entry);
    return (struct timespec){archive_entry_mtime(entry),
                             fraction > 0 && fraction < 1000000000 ? fraction : 0};
}

// The owner comes first, since a change of owner clears the set-id bits.
static int set_attributes(const struct writer *writer, struct archive_entry *entry,
                          const char *name) {
    struct timespec times[2] = {time_of(entry), time_of(entry)};
    bool failed = set_owner(writer->how, writer->parent, name, archive_entry_uid(entry),
                            archive_entry_gid(entry)) < 0 ||
                  (archive_entry_filetype(entry) != AE_IFLNK &&
                   fchmodat(writer->parent, name, archive_entry_perm(entry) & ALLPERMS, 0) < 0) ||
                  utimensat(writer->parent, name, times, AT_SYMLINK_NOFOLLOW) < 0;
    return failed ? -1 : 0;
}

static int write_folder(struct writer *writer, struct archive_entry *entry, const char *name) {
    AUTO_CLOSE int fd = make_folder(writer->parent, name);
    struct timespec time = time_of(entry);
    const char *path = archive_entry_pathname(entry);
    buffer_append(&writer->folder_times, &time, sizeof time);
    buffer_append(&writer->folder_times, path, strlen(path) + 1);
    return fd < 0 ? -1 : set_attributes(writer, entry, name);
}

static int cannot_write(const struct writer *writer, struct archive_entry *entry) {
    return error_from_errno(writer->error, "cannot write %s", archive_entry_pathname(entry));
}

static int write_file(struct writer *writer, struct archive_entry *entry, const char *name) {
    int made = create(writer, entry, name);
    if (made < 0 && errno == EEXIST && remove_at(writer->parent, name) == 0) {
        made = create(writer, entry, name);
    }
    AUTO_CLOSE int fd = made > 0 ? made : -1;
    if (fd >= 0 && tar_write_contents(writer->tar, entry, fd, writer->error) < 0) {
        return -1;
    }
    bool failed =
        made < 0 || (!archive_entry_hardlink(entry) && set_attributes(writer, entry, name) < 0);
    return failed ? cannot_write(writer, entry) : 0;
}

static int write_entry(struct writer *writer, struct archive_entry *entry) {
    char folder[PATH_MAX + 1];
    const char *path = archive_entry_pathname(entry);
    const char *name = path ? split_path(path, folder) : NULL;
    if (!name) {
        return error_set(writer->error, 0, "the name %.300s has \"..\" in it, or is too long",
                         path ? path : "");
    }
    mode_t type = archive_entry_filetype(entry);
    bool whiteout = writer->how->whiteouts && strncmp(name, WHITEOUT, strlen(WHITEOUT)) == 0;
    if (!name[0] || (!whiteout && (type == AE_IFCHR || type == AE_IFBLK || type == AE_IFSOCK))) {
        return 0;
    }
    if (enter_parent(writer, folder) < 0) {
        return cannot_write(writer, entry);
    }
    if (!whiteout && type != AE_IFDIR) {
        return write_file(writer, entry, name);
    }
    int result = whiteout ? write_whiteout(writer, name) : write_folder(writer, entry, name);
    return result < 0 ? cannot_write(writer, entry) : 0;
}

// Filling a folder changes its time, so these are set last. One that was replaced since is passed
// over.
static void restore_folder_times(const struct writer *writer) {
    const char *records = buffer_data(&writer->folder_times);
    for (size_t at = 0; at < buffer_size(&writer->folder_times);) {
        struct timespec time;
        memcpy(&time, records + at, sizeof time);
        const char *path = records + at + sizeof time;
        AUTO_CLOSE int fd = open_folder(writer->root, path);
        if (fd >= 0) {
            futimens(fd, (struct timespec[]){time, time});
        }
        at += sizeof time + strlen(path) + 1;
    }
}

static int write_entries(struct writer *writer) {
    struct archive_entry *entry;
    int more;
    for (int count = 0; (more = tar_next(writer->tar, &entry, writer->error)) > 0; count++) {
        if (count == MOST_ENTRIES) {
            return error_set(writer->error, 0, "it is over the limit of %d files", MOST_ENTRIES);
        }
        if (write_entry(writer, entry) < 0) {
            return -1;
        }
    }
    return more;
}

int unpack(struct tar *tar, const char *folder, struct unpacking *how, struct error *error) {
    AUTO_CLOSE int root = make_folder(AT_FDCWD, folder);
    if (root < 0 || fchmod(root, PLAIN_FOLDER) < 0) {
        return error_from_errno(error, "cannot make the folder %s", folder);
    }
    struct writer writer = {.how = how, .tar = tar, .error = error, .root = root, .parent = -1};
    int result = write_entries(&writer);
    restore_folder_times(&writer);
    fd_close(&writer.parent);
    buffer_free(&writer.folder_times);
    return result;
}
