#include "base/file.h"

#include "base/ascii.h"
#include "base/cleanup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>

enum { READ_STEP = 4096, COPY_STEP = 16 << 20, MOST_LINKS = 40 };

int file_write_all(int fd, const void *bytes, size_t size) {
    const char *next = bytes;
    while (size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, size));
        if (written < 0) {
            return -1;
        }
        next += written;
        size -= (size_t)written;
    }
    return 0;
}

int file_copy_rest(int from, int to) {
    ssize_t count = 1;
    while (count > 0) {
        count = sendfile(to, from, NULL, COPY_STEP);
    }
    return (int)count;
}

int file_read_at(int directory, const char *path, size_t limit, struct buffer *contents) {
    AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        return -1;
    }
    for (size_t total = 0; total <= limit;) {
        size_t step = total > READ_STEP ? total : READ_STEP;
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(contents, step), step));
        if (count <= 0) {
            return (int)count;
        }
        buffer_commit(contents, (size_t)count);
        total += (size_t)count;
    }
    errno = EFBIG;
    return -1;
}

int file_write_control(int directory, const char *path, const char *text) {
    AUTO_CLOSE int fd = openat(directory, path, O_WRONLY | O_CLOEXEC);
    return fd < 0 || write(fd, text, strlen(text)) < 0 ? -1 : 0;
}

static int copy_path(char copy[PATH_MAX], const char *path, struct error *error) {
    if (snprintf(copy, PATH_MAX, "%s", path) >= PATH_MAX) {
        return error_set(error, ENAMETOOLONG, "cannot use the path %.200s...", path);
    }
    return 0;
}

static int make_directory(const char *path, mode_t mode) {
    if (mkdir(path, mode) == 0) {
        return 0;
    }
    int number = errno;
    struct stat status;
    if (number != ENOENT && stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        return 0;
    }
    errno = number;
    return -1;
}

int file_make_parents(const char *path, mode_t mode, struct error *error) {
    char parent[PATH_MAX];
    if (copy_path(parent, path, error) < 0) {
        return -1;
    }
    for (char *slash = strchr(parent, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (slash != parent && make_directory(parent, mode) < 0) {
            return error_set(error, errno == EEXIST ? ENOTDIR : errno, "cannot make the folder %s",
                             parent);
        }
        *slash = '/';
    }
    return 0;
}

int file_make_directories(const char *path, mode_t mode, struct error *error) {
    int result = make_directory(path, mode);
    if (result < 0 && errno == ENOENT) {
        if (file_make_parents(path, mode, error) < 0) {
            return -1;
        }
        result = make_directory(path, mode);
    }
    return result < 0 ? error_from_errno(error, "cannot make the folder %s", path) : 0;
}

const char *file_type_name(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFREG: return "file";
    case S_IFDIR: return "directory";
    case S_IFLNK: return "symlink";
    default: return "other";
    }
}

// Puts `name` in the place of the last component of `path`.
static int set_last_component(char path[PATH_MAX], const char *name) {
    const char *slash = strrchr(path, '/');
    size_t kept = slash && name[0] != '/' ? (size_t)(slash + 1 - path) : 0;
    if (kept + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(path + kept, name, strlen(name) + 1);
    return 0;
}

// Finds the file to replace, whose mode is 0 where there is none. Unlike realpath, this also
// follows a link whose target does not exist yet.
static int find_old_file(char path[PATH_MAX], bool follow, struct stat *status) {
    for (int links = 0; links < MOST_LINKS; links++) {
        bool exists = lstat(path, status) == 0;
        if (exists && !S_ISLNK(status->st_mode)) {
            return 0;
        }
        char target[PATH_MAX];
        ssize_t size = exists && follow ? readlink(path, target, sizeof target - 1) : -1;
        if (size < 0) {
            status->st_mode = 0;
            return 0;
        }
        target[size] = '\0';
        if (set_last_component(path, target) < 0) {
            return -1;
        }
    }
    errno = ELOOP;
    return -1;
}

#define TEMPORARY_PREFIX ".moonbox-"
#define CREATING_PREFIX TEMPORARY_PREFIX "new-"

enum { TEMPORARY_DIGITS = 16 };

bool replacement_is_temporary(const char *name, bool *creates) {
    bool is_new = has_prefix(name, CREATING_PREFIX);
    const char *prefix = is_new ? CREATING_PREFIX : TEMPORARY_PREFIX;
    if (creates) {
        *creates = is_new;
    }
    return has_prefix(name, prefix) &&
           strspn(name + strlen(prefix), "0123456789abcdef") == TEMPORARY_DIGITS;
}

static const char *random_name(char name[FILE_TEMPORARY_NAME_SIZE], const char *prefix) {
    uint64_t random = 0;
    (void)!getrandom(&random, sizeof random, GRND_INSECURE); // which neither waits nor fails
    snprintf(name, FILE_TEMPORARY_NAME_SIZE, "%s%0*" PRIx64, prefix, TEMPORARY_DIGITS, random);
    return name;
}

const char *file_temporary_name(char name[FILE_TEMPORARY_NAME_SIZE]) {
    return random_name(name, TEMPORARY_PREFIX);
}

static int open_temporary(struct replacement *replacement, mode_t mode, bool exists) {
    char name[FILE_TEMPORARY_NAME_SIZE];
    random_name(name, exists ? TEMPORARY_PREFIX : CREATING_PREFIX);
    memcpy(replacement->temporary, replacement->target, strlen(replacement->target) + 1);
    if (set_last_component(replacement->temporary, name) < 0) {
        return -1;
    }
    replacement->fd = open(replacement->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return replacement->fd;
}

int replacement_begin(struct replacement *replacement, const char *path, int mode, bool follow,
                      struct error *error) {
    replacement->fd = -1;
    if (copy_path(replacement->target, path, error) < 0) {
        return -1;
    }
    struct stat old;
    if (find_old_file(replacement->target, follow, &old) < 0) {
        return error_from_errno(error, "cannot write %s", path);
    }
    bool exists = old.st_mode != 0;
    if (exists && !S_ISREG(old.st_mode)) {
        return S_ISDIR(old.st_mode)
                   ? error_set(error, EISDIR, "cannot write %s", path)
                   : error_set(error, 0, "cannot write %s: it is not a regular file", path);
    }
    if (exists && mode < 0) {
        mode = (int)(old.st_mode & ACCESSPERMS);
    }
    if (open_temporary(replacement, mode < 0 ? DEFFILEMODE : S_IRUSR | S_IWUSR, exists) < 0) {
        return error_from_errno(error, "cannot write %s", path);
    }
    bool owned = !exists || fchown(replacement->fd, old.st_uid, old.st_gid) == 0 ||
                 errno == EPERM || errno == EINVAL;
    if (!owned || (mode >= 0 && fchmod(replacement->fd, (mode_t)mode) < 0)) {
        error_from_errno(error, "cannot write %s", path);
        replacement_abandon(replacement);
        return -1;
    }
    return 0;
}

int replacement_commit(struct replacement *replacement, struct error *error) {
    if (close(fd_take(&replacement->fd)) < 0 ||
        rename(replacement->temporary, replacement->target) < 0) {
        error_from_errno(error, "cannot write %s", replacement->target);
        unlink(replacement->temporary);
        return -1;
    }
    return 0;
}

void replacement_abandon(struct replacement *replacement) {
    if (replacement->fd >= 0) {
        unlink(replacement->temporary);
        fd_close(&replacement->fd);
    }
}
