// tar -c, -r and -u.
#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "utilities/files/describe.h"
#include "utilities/formats/tar.h"
#include "utilities/path.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <error.h>
#include <fcntl.h>
#include <search.h>
#include <string.h>

// A member that the archive had before -u.
struct stored {
    char *name;
    time_t modified_at;
};

struct creation {
    struct tar *tar;
    struct archive *writer;
    struct archive_entry *entry;
    struct archive_entry_linkresolver *links;
    struct stat own_status; // of the archive

    void *stored;        // a search tree of struct stored
    struct buffer added; // for --remove-files: absolute paths, as pointers
};

// `given` is the NAME, ID or NAME:ID of --owner or --group, or NULL. The caller frees the name.
static char *find_owner(const char *given, int64_t *id, bool is_group) {
    const char *colon = given ? strchr(given, ':') : NULL;
    if (given) {
        describe_find_id(colon ? colon + 1 : given, is_group, id);
    }
    if (given && given[strspn(given, "0123456789")]) {
        return memory_copy_part(given, strcspn(given, ":"));
    }
    const char *name = is_group ? describe_group((gid_t)*id) : describe_user((uid_t)*id);
    return memory_copy_text(name ? name : "");
}

// As the archive has it: a folder's ends in a slash.
static char *member_name(const char *name, mode_t mode) {
    name = *name ? name : ".";
    return path_with_suffix(name, S_ISDIR(mode) && name[strlen(name) - 1] != '/' ? "/" : "");
}

static void describe(struct creation *creation, const char *path, const struct stat *status) {
    struct tar *tar = creation->tar;
    struct archive_entry *entry = archive_entry_clear(creation->entry);
    AUTO_FREE char *name = member_name(tar_relative_name(tar, path), status->st_mode);
    archive_entry_copy_stat(entry, status);
    archive_entry_copy_pathname(entry, name);
    archive_entry_unset_atime(entry);
    archive_entry_unset_ctime(entry);
    archive_entry_set_size(entry, S_ISREG(status->st_mode) ? status->st_size : 0);
    if (tar->has_time) {
        archive_entry_set_mtime(entry, tar->time, 0);
    }
    int64_t uid = status->st_uid;
    int64_t gid = status->st_gid;
    AUTO_FREE char *user = find_owner(tar->owner, &uid, false);
    AUTO_FREE char *group = find_owner(tar->group, &gid, true);
    archive_entry_set_uid(entry, uid);
    archive_entry_set_gid(entry, gid);
    archive_entry_copy_uname(entry, tar->numeric_owner ? "" : user);
    archive_entry_copy_gname(entry, tar->numeric_owner ? "" : group);
}

// libarchive pads a file that has shrunk, so that the archive stays whole.
static void add_contents(struct creation *creation, int fd, const char *path, int64_t size) {
    char block[TAR_STEP];
    while (size > 0) {
        ssize_t count = read(fd, block, size < TAR_STEP ? (size_t)size : TAR_STEP);
        if (count <= 0) {
            errno = count == 0 ? 0 : errno;
            tar_fail(creation->tar, path,
                     count == 0 ? "File shrank; padding with zeros" : "Read error");
            return;
        }
        if (archive_write_data(creation->writer, block, (size_t)count) < 0) {
            tar_give_up(creation->writer);
        }
        size -= count;
    }
}

static void transform_names(const struct tar *tar, struct archive_entry *entry) {
    AUTO_FREE char *changed = tar_transform(tar, archive_entry_pathname(entry), TAR_MEMBER);
    AUTO_FREE char *name = member_name(changed, archive_entry_mode(entry));
    archive_entry_copy_pathname(entry, name);
    if (archive_entry_hardlink(entry)) {
        AUTO_FREE char *target =
            tar_transform(tar, archive_entry_hardlink(entry), TAR_HARD_LINK_TARGET);
        archive_entry_copy_hardlink(entry, target);
    } else if (archive_entry_symlink(entry)) {
        AUTO_FREE char *target =
            tar_transform(tar, archive_entry_symlink(entry), TAR_SYMLINK_TARGET);
        archive_entry_copy_symlink(entry, target);
    }
}

static int compare_stored(const void *left, const void *right) {
    return strcmp(((const struct stored *)left)->name, ((const struct stored *)right)->name);
}

static bool is_up_to_date(const struct creation *creation, struct archive_entry *entry) {
    struct stored key = {.name = (char *)archive_entry_pathname(entry)};
    struct stored **found = (struct stored **)tfind(&key, &creation->stored, compare_stored);
    return found && (*found)->modified_at >= archive_entry_mtime(entry);
}

static void fail_to_read(struct tar *tar, const char *path, const char *what) {
    if (tar->ignores_failed_reads) {
        error(0, errno, "%s: Warning: %s", path, what);
    } else {
        tar_fail(tar, path, what);
    }
}

static void add(struct creation *creation, const char *path, const struct stat *status) {
    struct tar *tar = creation->tar;
    struct archive_entry *entry = creation->entry;
    char target[PATH_MAX] = "";
    AUTO_CLOSE int fd = S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (S_ISREG(status->st_mode)
            ? fd < 0
            : S_ISLNK(status->st_mode) && readlink(path, target, sizeof target - 1) < 0) {
        fail_to_read(tar, path, "Cannot open");
        return;
    }
    describe(creation, path, status);
    if (is_up_to_date(creation, entry)) {
        return;
    }
    if (target[0]) {
        archive_entry_copy_symlink(entry, target);
    }
    archive_entry_linkify(creation->links, &entry, &(struct archive_entry *){NULL});
    tar_show(tar, entry);
    transform_names(tar, entry);
    int result = archive_write_header(creation->writer, entry);
    if (result == ARCHIVE_FATAL) {
        tar_give_up(creation->writer);
    } else if (result < ARCHIVE_WARN) {
        errno = 0;
        tar_fail(tar, path, archive_error_string(creation->writer));
    } else {
        add_contents(creation, fd, path, archive_entry_size(entry));
    }
    char *absolute = tar->removes_files ? path_resolve_folder(path) : NULL;
    buffer_append(&creation->added, (const void *)&absolute, absolute ? sizeof absolute : 0);
}

static bool visit(struct walk *walk, struct walk_entry *entry) {
    struct creation *creation = walk->context;
    const struct stat *own = &creation->own_status;
    const struct stat *status =
        tar_is_excluded(creation->tar, entry->path) ? NULL : walk_status(walk, entry);
    if (!status) {
        return false;
    }
    if (S_ISREG(own->st_mode) && is_same_file(status, own)) {
        error(0, 0, "%s: file is the archive; not dumped", entry->path);
    } else if (S_ISSOCK(status->st_mode)) {
        error(0, 0, "%s: socket ignored", entry->path);
    } else {
        add(creation, entry->path, status);
    }
    return !creation->tar->no_recursion;
}

static void report(struct walk *walk, struct walk_entry *entry, enum walk_problem problem) {
    errno = problem == WALK_LOOP ? ELOOP : errno;
    fail_to_read(((struct creation *)walk->context)->tar, entry->path,
                 problem == WALK_CANNOT_LIST ? "Cannot open" : "Cannot stat");
}

static void remember(struct creation *creation, struct archive_entry *entry) {
    struct stored *member = memory_zeroed(sizeof *member);
    *member = (struct stored){memory_copy_text(archive_entry_pathname(entry)),
                              archive_entry_mtime(entry)};
    struct stored **found = (struct stored **)tsearch(member, &creation->stored, compare_stored);
    if (found && *found != member) {
        (*found)->modified_at = member->modified_at;
        free(member->name);
        free(member);
    }
}

// New members go over the zeros that end the archive.
static void seek_to_end(struct creation *creation, int fd) {
    struct archive *reader = tar_open_reader(fd);
    if (archive_filter_code(reader, 0) != ARCHIVE_FILTER_NONE) {
        utility_fail("Cannot update compressed archives");
    }
    for (struct archive_entry *entry; tar_next_entry(reader, &entry);) {
        if (creation->tar->mode == 'u') {
            remember(creation, entry);
        }
    }
    lseek(fd, archive_read_header_position(reader), SEEK_SET);
    archive_read_free(reader);
}

// Naming each function, and not its number, keeps the other formats out of the program.
static struct archive *open_writer(const struct tar *tar, int fd) {
    struct archive *writer = archive_write_new();
    switch (tar->format) {
    case ARCHIVE_FORMAT_TAR_USTAR: archive_write_set_format_ustar(writer); break;
    case ARCHIVE_FORMAT_TAR_GNUTAR: archive_write_set_format_gnutar(writer); break;
    default: archive_write_set_format_pax(writer);
    }
    switch (tar->compression) {
    case 'z':
        archive_write_add_filter_gzip(writer);
        archive_write_set_filter_option(writer, "gzip", "timestamp", NULL);
        break;
    case 'j': archive_write_add_filter_bzip2(writer); break;
    case 'J': archive_write_add_filter_xz(writer); break;
    default: archive_write_add_filter_none(writer);
    }
    archive_write_set_bytes_in_last_block(writer, tar->compression ? 1 : 0);
    if (archive_write_open_fd(writer, fd) != ARCHIVE_OK) {
        tar_give_up(writer);
    }
    return writer;
}

// The last goes first, so that a folder is empty when its turn comes.
static void remove_added(const struct creation *creation) {
    char **paths = (char **)buffer_data(&creation->added);
    for (size_t i = buffer_size(&creation->added) / sizeof *paths; i-- > 0;) {
        if (unlink(paths[i]) < 0 && errno != ENOENT && rmdir(paths[i]) < 0) {
            tar_fail(creation->tar, paths[i], "Cannot remove");
        }
    }
}

void tar_create(struct tar *tar, int fd) {
    struct creation creation = {
        .tar = tar,
        .entry = archive_entry_new(),
        .links = archive_entry_linkresolver_new(),

    };
    if (tar->mode != 'c') {
        seek_to_end(&creation, fd);
    }
    creation.writer = open_writer(tar, fd);
    fstat(fd, &creation.own_status);
    archive_entry_linkresolver_set_strategy(creation.links, tar->format);
    struct walk walk = {
        .follow = tar->follows_links ? WALK_FOLLOW_ALL : WALK_FOLLOW_NONE,
        .sorted = tar->sorted,
        .enter = visit,
        .report = report,
        .context = &creation,
    };
    size_t count;
    const struct tar_operand *operands = tar_operands(tar, &count);
    for (size_t i = 0; i < count; i++) {
        if (operands[i].is_directory_change) {
            tar_enter(operands[i].text);
        } else {
            walk_tree(&walk, operands[i].text);
        }
    }
    if (archive_write_close(creation.writer) != ARCHIVE_OK) {
        tar_give_up(creation.writer);
    }
    if (fd != STDOUT_FILENO && close(fd) < 0) {
        tar_fail(tar, tar->file, "Cannot close");
    }
    if (tar->status == 0) { // only an archive that is whole can stand in for the files
        remove_added(&creation);
    }
}
