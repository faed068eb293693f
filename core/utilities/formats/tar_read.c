// tar -t and tar -x. No member is written outside the directory: names with ".." are refused, and a
// link that could lead out is made only after all else.
#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "utilities/files/mode.h"
#include "utilities/formats/tar.h"
#include "utilities/path.h"
#include "utilities/utility.h"

#include <error.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

struct member {
    char *path;
    char *target;
    ino_t inode;
    mode_t mode;
    struct timespec modified_at;
};

struct extraction {
    struct tar *tar;
    struct archive *reader;
    mode_t mode_mask;
    struct buffer folders; // members whose mode and time wait for their contents
    struct buffer links;   // members whose place an empty file holds
};

static bool goes_up(const char *path) {
    for (const char *dots = path; (dots = strstr(dots, "..")); dots += 2) {
        if ((dots == path || dots[-1] == '/') && (dots[2] == '/' || !dots[2])) {
            return true;
        }
    }
    return false;
}

static bool names_member(const struct tar *tar, const char *operand, const char *name) {
    size_t size = path_trimmed_size(operand);
    if (strncmp(operand, name, size) == 0 && (!name[size] || name[size] == '/')) {
        return !tar->no_recursion || !name[size] || !name[size + 1];
    }
    return tar->wildcards && fnmatch(operand, name, FNM_LEADING_DIR) == 0;
}

static bool is_selected(struct tar *tar, const char *name) {
    size_t count;
    struct tar_operand *operands = tar_operands(tar, &count);
    bool has_names = false;
    bool is_named = false;
    for (size_t i = 0; i < count; i++) {
        has_names |= !operands[i].is_directory_change;
        if (!operands[i].is_directory_change && names_member(tar, operands[i].text, name)) {
            is_named = operands[i].is_found = true;
        }
    }
    return (is_named || !has_names) && !tar_is_excluded(tar, name);
}

// Where a member goes. NULL where --strip-components leaves nothing of its name.
static char *place_of(struct tar *tar, const char *name) {
    name = tar_relative_name(tar, name);
    for (size_t i = 0; i < tar->strip_count && *name; i++) {
        name += strcspn(name, "/");
        name += strspn(name, "/");
    }
    return *name ? memory_copy_part(name, path_trimmed_size(name)) : NULL;
}

static int write_contents(struct archive *reader, int fd) {
    const void *block;
    size_t size;
    la_int64_t offset = 0;
    la_int64_t end = 0;
    for (int result;
         (result = archive_read_data_block(reader, &block, &size, &offset)) != ARCHIVE_EOF;) {
        if (result < ARCHIVE_WARN) {
            tar_give_up(reader);
        }
        if ((offset != end && lseek(fd, offset, SEEK_SET) < 0) ||
            file_write_all(fd, block, size) < 0) {
            return -1;
        }
        end = offset + (la_int64_t)size;
    }
    return offset > end ? ftruncate(fd, offset) : 0;
}

static void print_contents(struct archive *reader) {
    char block[TAR_STEP];
    for (la_ssize_t count; (count = archive_read_data(reader, block, sizeof block)) != 0;) {
        if (count < 0) {
            tar_give_up(reader);
        }
        if (fwrite_unlocked(block, 1, (size_t)count, stdout) == 0) {
            utility_exit(TAR_STATUS_FAILED);
        }
    }
}

static int set_time(const struct tar *tar, const char *path, struct timespec modified_at) {
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, modified_at};
    return tar->touches ? 0 : utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

static void postpone(struct buffer *list, struct member item) {
    item.path = memory_copy_text(item.path);
    item.target = item.target ? memory_copy_text(item.target) : NULL;
    buffer_append(list, &item, sizeof item);
}

static int make_file(struct extraction *extraction, struct member *made) {
    AUTO_CLOSE int fd =
        open(made->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, made->mode & ACCESSPERMS);
    if (fd < 0 || write_contents(extraction->reader, fd) < 0) {
        return -1;
    }
    if (extraction->tar->keeps_permissions) {
        fchmod(fd, made->mode);
    }
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, made->modified_at};
    return !extraction->tar->touches && futimens(fd, times) < 0 ? -1 : close(fd_take(&fd));
}

static int make_folder(struct extraction *extraction, struct member *made) {
    struct stat status;
    bool is_new = mkdir(made->path, (made->mode & ACCESSPERMS) | S_IRWXU) == 0;
    if ((!is_new && errno != EEXIST) || lstat(made->path, &status) < 0 ||
        !S_ISDIR(status.st_mode)) {
        return -1;
    }
    if (is_new || extraction->tar->overwrite == TAR_REPLACE) {
        made->inode = status.st_ino;
        postpone(&extraction->folders, *made);
    }
    return 0;
}

static int make_symlink(struct extraction *extraction, struct member *made) {
    if (extraction->tar->keeps_absolute_names ||
        (made->target[0] != '/' && !goes_up(made->target))) {
        return symlink(made->target, made->path) < 0
                   ? -1
                   : set_time(extraction->tar, made->path, made->modified_at);
    }
    struct stat status;
    AUTO_CLOSE int fd = open(made->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    if (fd < 0 || lstat(made->path, &status) < 0) {
        return -1;
    }
    made->inode = status.st_ino;
    postpone(&extraction->links, *made);
    return 0;
}

static bool holds_place(const struct member *link, const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && status.st_ino == link->inode && status.st_mode == S_IFREG &&
           status.st_size == 0;
}

static int make_hard_link(struct extraction *extraction, struct member *made) {
    struct stat status;
    if (strcmp(made->target, made->path) == 0) {
        return 0;
    }
    if (lstat(made->target, &status) == 0 && status.st_mode == S_IFREG) { // perhaps a placeholder
        const struct member *links = (const struct member *)buffer_data(&extraction->links);
        for (size_t i = 0; i < buffer_size(&extraction->links) / sizeof *links; i++) {
            if (links[i].inode == status.st_ino) {
                return make_symlink(extraction, &(struct member){made->path, links[i].target,
                                                                 .modified_at = made->modified_at});
            }
        }
    }
    return link(made->target, made->path);
}

static int make_other(struct extraction *extraction, struct member *made) {
    (void)extraction;
    errno = EPERM; // only root makes devices
    return S_ISFIFO(made->mode) ? mkfifo(made->path, made->mode & ACCESSPERMS) : -1;
}

// What is in the way is removed, never written through: it may be a link.
static void make(struct extraction *extraction, struct member *made,
                 int (*maker)(struct extraction *, struct member *)) {
    struct tar *tar = extraction->tar;
    int result = maker(extraction, made);
    if (result < 0 && errno == ENOENT) {
        file_make_parents(made->path, ACCESSPERMS, &(struct error){0});
        result = maker(extraction, made);
    }
    if (result < 0 && errno == EEXIST && tar->overwrite == TAR_REPLACE) {
        if (unlink(made->path) < 0) {
            rmdir(made->path);
        }
        result = maker(extraction, made);
    }
    if (result < 0 && !(errno == EEXIST && tar->overwrite == TAR_SKIP_OLD)) {
        tar_fail(tar, made->path, maker == make_file ? "Cannot open" : "Cannot create");
    }
}

static void extract(struct extraction *extraction, struct archive_entry *entry, char *path) {
    struct member made = {
        .path = path,
        .mode = archive_entry_mode(entry) & ~extraction->mode_mask,
        .modified_at = {archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)},
    };
    if (archive_entry_hardlink(entry)) {
        AUTO_FREE char *name =
            tar_transform(extraction->tar, archive_entry_hardlink(entry), TAR_HARD_LINK_TARGET);
        AUTO_FREE char *original = place_of(extraction->tar, name);
        made.target = original ? original : "";
        make(extraction, &made, make_hard_link);
    } else if (S_ISLNK(made.mode) && archive_entry_symlink(entry)) {
        AUTO_FREE char *target =
            tar_transform(extraction->tar, archive_entry_symlink(entry), TAR_SYMLINK_TARGET);
        made.target = target;
        make(extraction, &made, make_symlink);
    } else {
        make(extraction, &made,
             S_ISREG(made.mode)   ? make_file
             : S_ISDIR(made.mode) ? make_folder
                                  : make_other);
    }
}

static void take(struct extraction *extraction, struct archive_entry *entry) {
    struct tar *tar = extraction->tar;
    AUTO_FREE char *name = tar_transform(tar, archive_entry_pathname(entry), TAR_MEMBER);
    if (goes_up(name) && !tar->keeps_absolute_names) {
        errno = 0;
        tar_fail(tar, name, "Member name contains '..'");
        return;
    }
    AUTO_FREE char *path = place_of(tar, name);
    if (!path) {
        return;
    }
    tar_show(tar, entry);
    if (tar->to_stdout) {
        print_contents(extraction->reader);
    } else {
        extract(extraction, entry, path);
    }
}

// A later member may have put a link into a folder's path, which then leads to another one.
static void settle_folders(const struct extraction *extraction) {
    const struct member *folders = (const struct member *)buffer_data(&extraction->folders);
    for (size_t i = buffer_size(&extraction->folders) / sizeof *folders; i-- > 0;) {
        struct stat status;
        if (lstat(folders[i].path, &status) == 0 && S_ISDIR(status.st_mode) &&
            status.st_ino == folders[i].inode) {
            set_time(extraction->tar, folders[i].path, folders[i].modified_at);
            if (chmod(folders[i].path, folders[i].mode & ALLPERMS) < 0) {
                tar_fail(extraction->tar, folders[i].path, "Cannot change mode");
            }
        }
    }
}

static void make_postponed_links(const struct extraction *extraction) {
    const struct member *links = (const struct member *)buffer_data(&extraction->links);
    for (size_t i = 0; i < buffer_size(&extraction->links) / sizeof *links; i++) {
        const char *path = links[i].path;
        if (holds_place(&links[i], path) &&
            (unlink(path) < 0 || symlink(links[i].target, path) < 0 ||
             set_time(extraction->tar, path, links[i].modified_at) < 0)) {
            tar_fail(extraction->tar, path, "Cannot create symlink");
        }
    }
}

// The writer of a pipe must not be killed over the padding that follows the last member.
static void drain(int fd) {
    char block[TAR_STEP];
    bool is_pipe = lseek(fd, 0, SEEK_CUR) < 0;
    while (is_pipe && read(fd, block, sizeof block) > 0) {
    }
}

void tar_read(struct tar *tar, int fd) {

    struct extraction extraction = {
        .tar = tar,
        .reader = tar_open_reader(fd),
        .mode_mask = tar->keeps_permissions ? 0 : mode_umask() | S_ISUID | S_ISGID | S_ISVTX,
    };
    size_t count;
    const struct tar_operand *operands = tar_operands(tar, &count);
    for (size_t i = 0; i < count && tar->mode == 'x'; i++) {
        if (operands[i].is_directory_change) {
            tar_enter(operands[i].text);
        }
    }
    for (struct archive_entry *entry; tar_next_entry(extraction.reader, &entry);) {
        if (!is_selected(tar, archive_entry_pathname(entry))) {
            continue;
        }
        if (tar->mode == 't') {
            tar_show(tar, entry);
        } else {
            take(&extraction, entry);
        }
    }
    // No input at all is what a failed download or command leaves.
    if (archive_format(extraction.reader) == ARCHIVE_FORMAT_EMPTY &&
        archive_filter_code(extraction.reader, 0) == ARCHIVE_FILTER_NONE) {
        error(0, 0, "This does not look like a tar archive");
        tar->status = TAR_STATUS_FAILED;
    }
    make_postponed_links(&extraction);
    settle_folders(&extraction);
    drain(fd);
    for (size_t i = 0; i < count; i++) {
        if (!operands[i].is_directory_change && !operands[i].is_found) {
            errno = 0;
            tar_fail(tar, operands[i].text, "Not found in archive");
        }
    }
}
