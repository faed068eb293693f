#include "base/directory.h"

#include "base/cleanup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { LISTING_STEP = 32 << 10 };

void directory_add(struct buffer *entries, unsigned char type, const char *name) {
    size_t size = strlen(name) + 2;
    char *record = buffer_reserve(entries, size);
    *record = (char)type;
    memcpy(record + 1, name, size - 1);
    buffer_commit(entries, size);
}

static bool is_dots(const char *name) {
    return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2]));
}

static unsigned char type_of(int fd, const struct dirent64 *entry) {
    struct stat status;
    bool looked = entry->d_type == DT_UNKNOWN &&
                  fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    return looked ? (unsigned char)IFTODT(status.st_mode) : entry->d_type;
}

static unsigned char look_up_type(const char *folder, const char *name) {
    char path[PATH_MAX];
    struct stat status;
    bool looked =
        snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX && lstat(path, &status) == 0;
    return looked ? (unsigned char)IFTODT(status.st_mode) : DT_UNKNOWN;
}

int directory_read(int fd, struct buffer *entries) {
    alignas(struct dirent64) char block[LISTING_STEP];
    ssize_t size;
    while ((size = getdents64(fd, block, sizeof block)) > 0) {
        for (const char *at = block; at < block + size;) {
            const struct dirent64 *entry = (const struct dirent64 *)at;
            at += entry->d_reclen;
            if (!is_dots(entry->d_name)) {
                directory_add(entries, type_of(fd, entry), entry->d_name);
            }
        }
    }
    return (int)size;
}

int directory_read_at(int directory, const char *path, struct buffer *entries) {
    AUTO_CLOSE int fd = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -1 : directory_read(fd, entries);
}

int directory_list(const char *path, struct buffer *entries) {
    DIR *listing = opendir(path);
    if (!listing) {
        return -1;
    }
    for (const struct dirent *entry; (errno = 0, entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!is_dots(name)) {
            directory_add(entries,
                          entry->d_type != DT_UNKNOWN ? entry->d_type : look_up_type(path, name),
                          name);
        }
    }
    int failure = errno;
    closedir(listing);
    errno = failure;
    return failure ? -1 : 0;
}

void directory_stat_names(const char *path, char *const *names, size_t count,
                          struct stat *statuses) {
    AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; i < count; i++) {
        if (fstatat(folder, names[i], &statuses[i], AT_SYMLINK_NOFOLLOW) < 0) {
            statuses[i].st_mode = 0;
        }
    }
}
