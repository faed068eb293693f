#include "base/directory.h"

#include "base/cleanup.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdalign.h>
#include <string.h>
#include <sys/stat.h>

enum { LISTING_STEP = 32 << 10 };

void directory_add(struct buffer *entries, unsigned char type, const char *name) {
    buffer_append(entries, &type, 1);
    buffer_append(entries, name, strlen(name) + 1);
}

static unsigned char type_of(int fd, const struct dirent64 *entry) {
    struct stat status;
    bool looked = entry->d_type == DT_UNKNOWN &&
                  fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    return looked ? (unsigned char)IFTODT(status.st_mode) : entry->d_type;
}

int directory_read(int fd, struct buffer *entries) {
    alignas(struct dirent64) char block[LISTING_STEP];
    ssize_t size;
    while ((size = getdents64(fd, block, sizeof block)) > 0) {
        for (const char *at = block; at < block + size;) {
            const struct dirent64 *entry = (const struct dirent64 *)at;
            at += entry->d_reclen;
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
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

bool directory_next(const struct buffer *entries, struct directory_entry *entry) {
    if (entry->next >= buffer_size(entries)) {
        return false;
    }
    const char *record = buffer_data(entries) + entry->next;
    entry->type = (unsigned char)*record;
    entry->name = record + 1;
    entry->next += strlen(entry->name) + 2;
    return true;
}
